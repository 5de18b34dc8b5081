"""What `ibl` loses without each part: the table in docs/results/ibl.md.

    python benchmarks/ibl_parts.py FOLDER_OF_THE_27_MICE

Prediction is on every third mouse, which had no say in the model. One stand-in serves all rows:
the part is held off, the rest are fitted again, and the stand-in itself scores the even sessions.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import mousesim as ms
from mousesim.engine.driver import Engine
from mousesim.fitting import pool
from mousesim.fitting.hierarchy import BROAD
from mousesim.fitting.learned import Learned
from mousesim.fitting.learning import learner
from mousesim.fitting.maximising import Search
from mousesim.fitting.model import Model
from mousesim.fitting.subjects import Subject
from mousesim.importing.folder import as_run
from mousesim.paradigms.wheel.sessions import describe
from mousesim.stats.telling_apart import sessions_of, tell_apart

# The value of a parameter that switches each part off, and bounds that hold it and the usual one.
OFF = {
    "habit.rate": (0, [0, 0.28]),
    "habit.explained": (0, [0, 0.9]),
    "wandering_habit.size": (0, [0, 0.2]),
    "saturation.strength": (0, [0, 6]),
    "sensor.visibility": (0, [0, 0.12]),
    "wandering_gain.size": (0, [0, 2.4]),
    "bias.offset": (0, [-0.16, 0.16]),
    "wandering_bias.size": (0, [0, 0.18]),
    "vigilance.odds": (1e-5, [1e-5, 8]),
    "satiety.fill": (3000, [400, 3000]),
    "pace.size": (0, [0, 0.3]),
    "haste.size": (0, [0, 0.3]),
    "frustration.haste": (1, [1, 1.3]),
    "anticipation.chance": (0, [0, 0.2]),
}
RUN_ONLY = {"learning_rule.fast_rate": 0, "plant": "Wheel"}


def predictions(mice):
    """For the whole model and each part, each mouse's held-out bits: of choices, and of times."""
    usual = Model.of(ms.load_scenario("ibl")).variables
    changes = {name: {"free": bounds} for name, (_, bounds) in OFF.items()}
    model, engine = Model.of(ms.load_scenario("ibl", changes)), Engine("compiled")
    splits = [Subject.of(trials, model.task, 14).splits[0] for trials in mice]
    stand_in = learner(model, pool.conditions(model, [s.trials for s in splits]), engine, 1)(2)
    torch.set_num_threads(1)
    names, added = (
        np.array([".".join(v) for v in model.variables]),
        [v not in usual for v in model.variables],
    )

    def bits(split):
        fitted = Learned(model, stand_in, split, engine)
        start, found = model.start(), []
        for name in [None, *OFF]:
            point = start.copy()
            for j in np.flatnonzero(names == name):
                point[j] = [*model.free.values()][j].share(OFF[name][0])
            search = Search(fitted, fitted.layout.prior(BROAD)).pinned(
                point, added | (names == name)
            )
            for _ in range(1 if name else 2):
                fitted.centre(point)
                point = search.climb(point).point
            start = start if name else point
            fitted.centre(point)
            (choices, _), (times, _) = fitted.chances(point)
            rows = np.flatnonzero(split.held_out & (fitted.real.bins >= 0))
            chosen = choices[rows, fitted.real.choices[rows] + 1] / (1 - choices[rows, 1])
            timed = times[rows, fitted.real.bins[rows]]
            found.append([np.log2(0.998 * x + 0.001).mean() for x in (chosen, timed)])
        return found

    with threadpool_limits(1), ThreadPoolExecutor(2) as threads:
        return dict(zip([None, *OFF], np.swapaxes([*threads.map(bits, splits)], 0, 1), strict=True))


def sessions(trials):
    test = ms.WheelTask.judged_trials(trials[trials.phase == "test"])
    return sessions_of(test, ms.WheelTask.roles)


def likeness(changes, real):
    mice = list(ms.Cohort(ms.load_scenario("ibl", changes)).agents)
    mice[0].compile()
    with ThreadPoolExecutor(2) as threads:
        verdict = tell_apart(threads.map(lambda m: sessions(m.run().trials), mice), real, describe)
    return " | ".join([*(f"{auc:.2f}" for auc in verdict.scores.auc), verdict.gaps.index[0]])


if __name__ == "__main__":
    mice = list(as_run(sys.argv[1], ms.WheelTask).by_mouse())
    scores, real = predictions(mice[2::3]), [sessions(trials) for trials in mice]
    print("| Without | Choices lose | Times lose | AUC, choices | AUC, all | Most telling |")
    for name, value in ({None: None} | {k: v[0] for k, v in OFF.items()} | RUN_ONLY).items():
        lost = 1000 * (scores[None] - scores.get(name, np.nan * scores[None]))
        errors = lost.std(0, ddof=1) / np.sqrt(len(lost))
        cells = (f"{x:.1f} ± {e:.1f}" for x, e in zip(lost.mean(0), errors, strict=True))
        print(
            f"| {name} | {' | '.join(cells)} | {likeness({name: value} if name else {}, real)} |",
            flush=True,
        )
