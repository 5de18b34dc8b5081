"""Looks for value units over a grid of joystick mice: `python benchmarks/joystick_grid.py OUT`.

The grid, the seed and this rule were fixed before any cell was run. A finding holds in a cell if it
does in every mouse. A cell is reasonable for a mouse if its experts take at least three steps, and
at most half as many as when naive. Of those, the one in which most findings hold, by our test and
then by shuffles, is to be confirmed on ten new mice; a tie goes to the fewest changes.
"""

import itertools
import sys
import tempfile
from pathlib import Path

import pandas as pd

import mousesim as ms
from mousesim.paradigms.joystick import measures
from mousesim.studies import silencing

SEED, MICE = 101, 3
GRID = {
    "plant.reach": (1.2, 0.4, 0.15),
    "plant.noise": (0, 0.5),
    "learning_rule.discount": (0.95, 0.8),
    "policy.value_head": ("shared", "separate"),
}
TRIALS = {1.2: (2500, 3000), 0.4: (1200, 1500), 0.15: (700, 1000)}
"""Of each training session and of the test, so that each reach has about as many steps."""

TESTS = ["value", "shuffle"]


def simulate(cell, out):
    """Keep the cell's tables in `out`, and not its recordings, which are large."""
    training, test = TRIALS[cell["plant.reach"]]
    changes = cell | {"protocol.training.trials": training, "protocol.test.trials": test}
    with tempfile.TemporaryDirectory() as folder:
        run = ms.run("joystick", Path(folder, "run"), overrides=changes, mice=MICE, seed=SEED)
        tables, _ = silencing.study(run, plugins=False)
        mice = []
        for file, trials in zip(run.files(), run.by_mouse(), strict=True):
            expert = measures.stages(run, file, trials)["expert"]
            critic = expert.classify(expert.ticks["policy.value"]).iloc[0]
            steps = trials.groupby("phase").n_ticks.mean()
            mice.append({"naive": steps.naive, "expert": steps.test, **critic.add_prefix("own_")})
    pd.DataFrame(mice).to_parquet(out.with_suffix(".mice"))
    for name, table in tables.items():
        table.to_parquet(out.with_suffix(f".{name}"))


def summarise(out):
    mice, units, lesions = (
        pd.read_parquet(out.with_suffix(name)) for name in (".mice", ".units", ".silencing")
    )
    row = {"steps": f"{mice.naive.mean():.1f}, {mice.expert.mean():.1f}"}
    row["V itself"] = f"{mice.own_value_r.mean():.2f}, {mice.own_value.sum()}"
    units = measures.where_sought(units, "value")
    top = units[(units.layer == 4) & units.active]
    match = top.value_r.abs().groupby(top.stage).median()
    row["median |r| in layer 4"] = f"{match.naive:.2f}, {match.expert:.2f}"
    for test in TESTS:
        stages = 100 * units.pivot_table(test, "mouse", "stage")
        layers = 100 * units[units.stage == "expert"].pivot_table(test, "mouse", "layer")
        own = lesions[(lesions.kind == test) & (lesions.dose == measures.ALL)]
        holds = {
            "A": (stages.expert > stages.naive).sum(),
            "H": (layers[4] > layers[1]).sum(),
            "S": (own.silenced > own.control).sum() if len(own) else 0,
        }
        by_layer = ", ".join(f"{share:.0f}" for share in layers.mean())
        row[f"{test}: %"] = f"{stages.naive.mean():.0f}; {by_layer}"
        row[f"{test}: silenced"] = (
            f"{own.silenced.mean():.1f}, {own.control.mean():.1f}" if len(own) else ""
        )
        row[f"{test}: holds"] = "".join(name for name, count in holds.items() if count == MICE)
    return row


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    rows = []
    for number, values in enumerate(itertools.product(*GRID.values())):
        cell, out = dict(zip(GRID, values, strict=True)), folder / f"cell-{number}"
        if not out.with_suffix(".silencing").exists():
            simulate(cell, out)
        rows.append({name.partition(".")[2]: x for name, x in cell.items()} | summarise(out))
        print(*rows[-1].values(), sep=" | ", flush=True)
    pd.DataFrame(rows).to_csv(folder / "grid.csv", index=False)
