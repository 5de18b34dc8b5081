"""Holds fits against the planted mice of `planted.py`.

`tests/calibration` runs a slice of this. For the whole, which prints its tables:

    python tests/calibrating.py [exact] [noisy] [null] [--seed N]
"""

import argparse
import contextlib
import itertools
import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import planted
from planted import Design

import mousesim as ms
from mousesim.fitting.comparison import compare_levels

QUICK = {"overwrite": True, "baselines": False, "engine": "compiled"}
KEYS = ["mouse", "session", "trial"]


def ways(design):
    """The options of `fit` that can express this design's truth."""
    if design.drug:
        return {"by": {"by": "drug"}, "by, folds": {"by": "drug", "folds": 3}}
    if design.drifting:
        return {"drift": {}, "drift, folds": {"folds": 3}}
    return {"fit": {}, "folds": {"folds": 3}, "hierarchy": {"hierarchical": True}}


def designs(noisy=False):
    crossed = itertools.product([False, True], [None, "trial", "day", "mouse"], [False, True])
    for (overnight, drug, interrupted), sessions in itertools.product(crossed, planted.SESSIONS):
        if (drug, sessions) != ("day", "one"):
            yield Design(overnight, drug, interrupted, sessions, noisy)
        if drug is None and sessions != "one":
            yield Design(overnight, drug, interrupted, sessions, noisy, drifting=True)


def shortfall(fit, truth):
    """The truth's bits on the trials that a fit scored, less the fit's."""
    scored = fit.predictions.query("model == 'true' and choice != 0")[KEYS].merge(truth, on=KEYS)
    assert not scored.forced.any(), "a forced trial was scored"
    assert set(scored.drug) == set(truth.drug), "a level was not scored"
    best = scored.groupby("mouse").apply(lambda own: planted.bits(own.chance, own.choice))
    scores = fit.scores.query("model == 'true'").set_index("mouse")
    assert scores.trials.to_dict() == scored.mouse.value_counts().to_dict()
    assert len(scores) == truth.mouse.nunique(), "a mouse was not scored"
    return float((best - scores.held_out_bits).mean())


def held(fit, truth):
    """For each interval of a fit, whether it holds the true value."""
    found, level = [], fit.settings["by"]
    for row in fit.parameters.itertuples():
        own = truth[truth.mouse == row.mouse]
        name = row.parameter.rpartition(".")[2]
        if level == "session" and name != "beta" and row.level != "1":
            continue  # the same value and interval again
        own = own[own[level].astype(str) == row.level] if level else own
        found.append(row.low <= own[name].iloc[0] <= row.high)
    return found


def fitted(design, options, mice, seed):
    """The shortfall of the true model's fit, which of its intervals held, and its verdict.

    Its rivals are the baselines, a model with no bias, and one with the other kind of memory.
    """
    Path("learner.py").write_text(planted.PLUGIN)
    truth, options = planted.cohort(design, mice, seed), options | QUICK
    data = ms.import_mice(planted.as_recorded(truth), "data", task="bandit", overwrite=True)
    options |= {"effort": 0.5} if design.noisy else {}
    fit = ms.fit(design.scenario(), data, "fit", **options | {"baselines": True})
    exact = design._replace(noisy=False)
    rivals = [
        exact.scenario("unbiased", bias=0),
        exact._replace(overnight=not design.overnight).scenario("other-memory"),
    ]
    ranking = ms.rank([fit.path, *rivals], data, "ranking", **options | {"effort": 0.3})
    verdict = ranking.table.set_index("model").verdict["true"]
    return {"shortfall": shortfall(fit, truth), "held": held(fit, truth), "verdict": verdict}


def scored(design, mice, seed):
    """The shortfall of `score` at the true values."""
    Path("learner.py").write_text(planted.PLUGIN)
    values = {"rate": 0.3, "beta": 4.0, "bias": 1.5}
    truth = planted.cohort(design, mice, seed, values)
    fit = ms.score(design.scenario(**values), planted.as_recorded(truth), "score", overwrite=True)
    return shortfall(fit, truth)


def level_p_values(design, mice, seed):
    """Of each parameter's difference under a drug that does nothing."""
    Path("learner.py").write_text(planted.PLUGIN)
    data = planted.as_recorded(planted.cohort(design._replace(effect=1.0), mice, seed))
    fit = ms.fit(design.scenario(), data, "fit", by="drug", effort=0.2, **QUICK)
    return compare_levels(fit.parameters).p.to_list()


def like_groups(design, sizes, spreads, seed):
    """The p of each parameter between groups of one mean, and which groups' intervals hold it."""
    Path("learner.py").write_text(planted.PLUGIN)
    data = planted.as_recorded(planted.two_groups(design, sizes, spreads, seed))
    groups = ms.fit(design.scenario(), data, "fit", hierarchical=True, effort=0.2, **QUICK).groups
    means = groups.parameter.str.rpartition(".")[2].map({"rate": 0.4, "beta": 4, "bias": 1})
    return groups.p.dropna().to_list(), means.between(groups.low, groups.high).to_list()


def _cross(chosen, mice, seed):
    rows = []
    for number, design in enumerate(chosen, 1000 * seed):
        for way, options in ways(design).items():
            rows.append(design._asdict() | {"way": way} | fitted(design, options, mice, number))
            print(design[:6], way, f"{rows[-1]['shortfall']:.4f}", rows[-1]["verdict"], flush=True)
        if not design.drug and not design.drifting:
            found = {"way": "score", "shortfall": scored(design, 2, number), "held": []}
            rows.append(design._asdict() | found)
    table = pd.DataFrame(rows)
    for factor in ("way", "overnight", "drug", "interrupted", "sessions"):
        summary = table.groupby(factor, dropna=False).agg(
            cases=("way", "size"),
            mean_shortfall=("shortfall", "mean"),
            worst_shortfall=("shortfall", "max"),
            worse=("verdict", lambda verdicts: verdicts.eq("worse").sum()),
            intervals=("held", lambda lists: lists.explode().count()),
            held=("held", lambda lists: lists.explode().astype(float).mean()),
        )
        print(summary.round(4).to_string(), "\n", flush=True)


def _nulls(sets, seed):
    seeds = range(1000 * seed, 1000 * seed + sets)
    for drug, mice in [("trial", 8), ("day", 8), ("mouse", 15)]:
        design = Design(overnight=True, drug=drug, interrupted=True)
        p = np.concatenate([level_p_values(design, mice, one) for one in seeds])
        print(f"--by, drug by {drug}: {np.mean(p < 0.05):.1%} of {len(p)} tests", flush=True)
    for sizes, spreads in [((16, 5), (1, 3)), ((16, 5), (3, 1)), ((6, 6), (1, 1))]:
        found = [like_groups(Design(interrupted=True), sizes, spreads, one) for one in seeds]
        p, covered = (np.concatenate(own) for own in zip(*found, strict=True))
        print(
            f"groups of {sizes}, SDs {spreads}: {np.mean(p < 0.05):.1%} of {len(p)} tests; "
            f"{covered.mean():.1%} of intervals hold",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["exact", "noisy", "null"])
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if "exact" in arguments.parts:
            _cross(list(designs()), 8, arguments.seed)
        if "noisy" in arguments.parts:
            _cross(list(designs(noisy=True))[::4], 6, arguments.seed)
        if "null" in arguments.parts:
            _nulls(100, arguments.seed)
