"""Reads a subject's actions from a network's layers."""

from typing import Any

import numpy as np
import pandas as pd

from mousesim.stats import arrays
from mousesim.stats.encoding import GAP
from mousesim.stats.permutation import block_test, whitened
from mousesim.support.errors import InputError


def motor_regressors(actions: Any) -> np.ndarray:
    """A column for each action, which is 1 at the moments when it was taken."""
    taken = arrays.numbers("actions", actions, columns=1)
    return np.asarray(taken == np.unique(taken), np.float32)


def decode_actions(
    features: Any,
    actions: Any,
    runs: Any = None,
    *,
    components: int | None = 100,
    permutations: int = 1000,
    gap: int = GAP,
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each layer: the balanced `accuracy` of a logistic regression on held-out moments.

    `actions` is -1 for left, +1 for right, and 0 at moments to leave out. Chance is 0.5. `p` is
    from block permutations, as in `encode`, and is not adjusted for the number of layers.
    """
    from sklearn.linear_model import LogisticRegression

    sides = arrays.numbers("actions", actions, columns=1)[:, 0]
    if not {-1, 1} <= set(np.unique(sides)) <= {-1, 0, 1}:
        raise InputError("actions must hold both -1 (left) and +1 (right), and otherwise only 0")
    layers, order = arrays.named(features, len(sides)), arrays.run_numbers(runs, len(sides))

    def judged(values: np.ndarray, forward: bool) -> list[tuple[np.ndarray, np.ndarray]]:
        folds = [
            (a[sides[a] != 0], b[sides[b] != 0]) for a, b in arrays.splits(order, gap, forward)
        ]
        pairs = []
        for train, test in arrays.require_enough(folds):
            if np.ptp(sides[train]) == 0:
                raise InputError("one fold has only one of the two actions to train on")
            x = arrays.reduced(values[np.append(train, test)], np.arange(len(train)), components)
            x = np.column_stack([x, np.zeros(len(x))])  # so that a constant layer has a column
            model = LogisticRegression(class_weight="balanced", max_iter=1000)
            lean = model.fit(x[: len(train)], sides[train]).decision_function(x[len(train) :])
            pair = lean[:, None], sides[test, None] * 1.0
            pairs.append(whitened(pair, order[test]) if forward else pair)
        return pairs

    rows = []
    for name, values in layers.items():
        pairs = judged(values, False)
        # Within each fold: a pooled score would reward or punish drift between the folds.
        scores = [
            np.mean([np.mean((lean[side == s] > 0) == (s > 0)) for s in (-1, 1)])
            for lean, side in pairs
            if np.ptp(side)
        ]
        p = block_test(judged(values, True), permutations, seed)[0] if permutations else np.nan
        rows.append((name, np.mean(scores) if scores else np.nan, p))
    return pd.DataFrame(rows, columns=["layer", "accuracy", "p"])
