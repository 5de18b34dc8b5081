"""A convolution's filters, one by one. `maps` is moments × filters × any further axes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from mousesim.stats import arrays
from mousesim.stats.encoding import encode
from mousesim.support.errors import InputError

_LEVELS = 8


def _filters(maps: Any, rows: int) -> np.ndarray:
    if np.ndim(maps) < 2:
        raise InputError("maps must be moments × filters × places")
    return np.asarray(arrays.numbers("maps", maps, rows).reshape(rows, np.shape(maps)[1], -1))


def filter_predictivity(
    maps: Any, responses: Any, regions: Any, runs: Any = None, **options: Any
) -> pd.DataFrame:
    """Filters × regions: the mean held-out r of an encoding model on that filter alone.

    `regions` names the region of each column of `responses`. The `options` are `encode`'s.
    """
    y = arrays.numbers("responses", responses)
    if np.shape(regions) != (y.shape[1],):
        raise InputError(f"regions needs a name for each of the {y.shape[1]:,} responses")
    filters = _filters(maps, len(y)).swapaxes(0, 1)
    scores = (encode(own, y, runs, **options, permutations=0).r for own in filters)
    rows = [r.groupby(np.array(regions), sort=False).mean() for r in scores]
    return pd.DataFrame(rows).reset_index(drop=True).rename_axis("filter")


def _levels(values: np.ndarray) -> np.ndarray:
    """Each distinct value, if there are few, and otherwise its octile."""
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) <= _LEVELS:
        return codes
    return np.asarray((stats.rankdata(values, "min") - 1) * _LEVELS // len(values), int)


def nuisance_invariance(
    maps: Any, nuisance: Any, *, permutations: int = 500, seed: int = 0
) -> pd.DataFrame:
    """A row for each filter. `invariance` is minus its information about the nuisance, in bits.

    That is the mutual information of the nuisance with the filter's mean activity, each in up to
    eight levels, less its mean when the nuisance is shifted in time. `p` is from those shifts. A
    constant filter gets NaN, since saying nothing about anything is not invariance.
    """
    labels = np.asarray(nuisance)
    if labels.dtype.kind in "OUS":
        distinct, labels = np.unique(labels.astype(str), return_inverse=True)
        if len(distinct) > _LEVELS:
            raise InputError(f"a nuisance of names may have {_LEVELS}, not {len(distinct)}")
    kinds = _levels(arrays.numbers("nuisance", labels, columns=1)[:, 0])
    means = _filters(maps, len(kinds)).mean(axis=2)
    count = means.shape[1]
    cells = _LEVELS * (np.apply_along_axis(_levels, 0, means) + _LEVELS * np.arange(count))

    def information(shift: int) -> np.ndarray:
        joint = np.bincount(
            (cells + np.roll(kinds, shift)[:, None]).ravel(), None, count * _LEVELS**2
        )
        shares = joint.reshape(count, _LEVELS, _LEVELS) / len(kinds)
        apart = shares.sum(axis=1, keepdims=True) * shares.sum(axis=2, keepdims=True)
        return np.asarray(special.rel_entr(shares, apart).sum(axis=(1, 2)) / np.log(2))

    shifts = np.random.default_rng(seed).permutation(np.arange(1, len(kinds)))[:permutations]
    found, null = information(0), np.array([information(shift) for shift in shifts])
    p = (1 + (null >= found - 1e-12).sum(axis=0)) / (1 + len(null))
    table = pd.DataFrame({"invariance": null.mean(axis=0) - found, "p": p}).rename_axis("filter")
    table.loc[np.ptp(means, axis=0) == 0] = np.nan
    return table
