"""Files in IBL's CSV export, for timing imports."""

import numpy as np
import pandas as pd

SESSIONS, TRIALS = 30, 850


def write(folder, mice):
    """Made-up mice, of the size of the published ones."""
    folder.mkdir()
    rng, rows = np.random.default_rng(0), SESSIONS * TRIALS
    trial = np.arange(rows) % TRIALS
    left = np.where(trial < 90, 0.5, np.where(trial // 50 % 2, 0.2, 0.8))
    for mouse in range(mice):
        side, correct = np.where(rng.random(rows) < left, -1, 1), rng.random(rows) < 0.8
        table = {
            "trial_num": trial + 1,
            "session_num": np.arange(rows) // TRIALS + 1,
            "stim_probability_left": left,
            "contrast": rng.choice([0, 0.0625, 0.125, 0.25, 1], rows),
            "position": 35.0 * side,
            "response_choice": np.where(correct, side, -side),
            "trial_correct": correct.astype(float),
            "reaction_time": rng.lognormal(-0.7, 1, rows),
        }
        pd.DataFrame(table).to_csv(folder / f"m{mouse}.csv", index=False)
    return sorted(folder.iterdir())


def copies(files, folder, times, joined):
    """A folder with each mouse so many times: in files of their own, or `joined` in one."""
    folder.mkdir()
    for file in files:
        header, *lines = file.read_text().splitlines(keepends=True)
        for name in (f"{file.stem}-{copy}" for copy in range(times)):
            with (folder / f"{'all' if joined else name}.csv").open("a") as out:
                out.write(f"subject,{header}" * (out.tell() == 0))
                out.writelines(f"{name},{line}" for line in lines)
    return folder
