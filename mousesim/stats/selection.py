"""Which model is the commonest, when each mouse may follow a different one."""

import numpy as np
import pandas as pd
from scipy import special

from mousesim.support.errors import InputError

_ROUNDS, _SETTLED = 10_000, 1e-10
_POINTS = 4000


def _exceedance(counts: np.ndarray) -> np.ndarray:
    """The chance that each share of a Dirichlet is the largest.

    The shares are in proportion to independent gamma variables, so it is an integral over one of
    them, here at evenly spaced quantiles.
    """
    quantiles, found = (np.arange(_POINTS) + 0.5) / _POINTS, []
    for model, count in enumerate(counts):
        others = np.delete(counts, model)[:, None]
        found.append(special.gammainc(others, special.gammaincinv(count, quantiles)).prod(0).mean())
    return np.array(found) / sum(found)


def select_models(log_evidence: pd.DataFrame) -> pd.DataFrame:
    """Random-effects selection (Stephan et al. 2009; Rigoux et al. 2014), with a row a model.

    `log_evidence` is mice × models, in nats. `frequency` is the expected share of mice that follow
    the model, under a flat prior, and `exceedance` the chance that this share is the largest.
    `same`, the Bayesian omnibus risk, is the chance that all the shares are equal, and
    `protected_exceedance` allows for it.
    """
    evidence = log_evidence.to_numpy(float)
    if not evidence.size or not np.isfinite(evidence.max(axis=1)).all():
        raise InputError("select_models needs each mouse's log evidence for every model")
    evidence = (evidence - evidence.max(axis=1, keepdims=True)).clip(-1e6)
    models = evidence.shape[1]
    counts = np.ones(models)
    for _ in range(_ROUNDS):
        shares = special.softmax(evidence + special.digamma(counts), axis=1)
        counts, before = 1 + shares.sum(axis=0), counts
        if np.abs(counts - before).max() < _SETTLED:
            break
    # The variational bound on the log evidence that the shares differ, and the exact one that not.
    differ = (shares * evidence + special.entr(shares)).sum() + special.gammaln(models)
    differ += special.gammaln(counts).sum() - special.gammaln(counts.sum())
    equal = (special.logsumexp(evidence, axis=1) - np.log(models)).sum()
    same, exceedance = special.expit(equal - differ), _exceedance(counts)
    return pd.DataFrame(
        {
            "model": list(log_evidence.columns),
            "frequency": counts / counts.sum(),
            "exceedance": exceedance,
            "protected_exceedance": (1 - same) * exceedance + same / models,
            "same": same,
        }
    )
