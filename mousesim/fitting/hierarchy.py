"""A population for the mice: each parameter is normal, with a mean for each group and one variance.

It is found by empirical Bayes. Each mouse's likelihood is taken as Gaussian about its present
estimate, the population is fitted to those by restricted maximum likelihood, and the mice are
fitted again under it. Correlations are found last, and play no part in that.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mousesim.fitting.maximising import Optimum, Prior
from mousesim.fitting.model import Model
from mousesim.scenario import Scenario
from mousesim.scenario.distributions import Distribution
from mousesim.scenario.fields import Range
from mousesim.stats.groups import LEVEL, adjust, least_p
from mousesim.support.errors import InputError

MIN_MICE = 3
BROAD = Prior(0.5, 12.0)
"""Has the mean and the variance of a uniform distribution between the bounds."""

_ROUNDS, _STEPS = 4, 300
_APART = 1.5  # correlations shrink as if so many more mice had none
_TRAITS, _MOST_SHARED = 5, 0.98  # the second leaves room for rounding
_USUAL_VARIANCE, _ITS_WEIGHT = 0.05**2, 0.5  # a weak prior, in mice, keeps the variance above 0


def _correlations(information: np.ndarray, pulls: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Between mice's true values, apart from those between the errors of their estimates.

    `pulls` are the slopes of each mouse's likelihood at its group's means.
    """
    covariance = apart = np.diag(variances)
    for _ in range(_STEPS):
        unsure = np.linalg.inv(information + np.linalg.inv(covariance))
        gaps = unsure @ pulls
        squares = (gaps @ gaps.transpose(0, 2, 1) + unsure).sum(0)
        covariance = (squares + _APART * apart) / (len(pulls) + _APART)
    return np.asarray(covariance / np.sqrt(np.outer(*[covariance.diagonal()] * 2)))


@dataclass
class Population:
    """`means`, and the `errors` that are their variances, are groups × parameters."""

    means: np.ndarray
    errors: np.ndarray
    variances: np.ndarray
    counts: np.ndarray
    correlations: np.ndarray

    @classmethod
    def of(cls, optima: Sequence[Optimum | None], groups: np.ndarray) -> "Population":
        kept = [one for one in optima if one]
        members = np.eye(groups.max() + 1)[groups[[one is not None for one in optima]]].T
        if len(kept) < MIN_MICE:
            raise InputError(f"a hierarchical fit needs {MIN_MICE} mice that can be fitted")
        information = np.array([one.information for one in kept])
        # A pull past a bound is dropped, or it would move the parameters that go with that one.
        slopes = [one.gradient * ((one.point > 0) & (one.point < 1)) for one in kept]
        pulls = np.add(slopes, [one.information @ one.point for one in kept])[..., None]
        size = information.shape[-1]
        variances, vague = np.full(size, 1 / BROAD.precision), np.eye(size)
        for _ in range(_STEPS):
            covariances = np.linalg.inv(information + np.diag(1 / variances))
            shrink = covariances / variances  # how a mouse's estimate follows its group's mean
            weights = np.diag(1 / variances) - shrink / variances[:, None]
            errors = np.linalg.inv(np.tensordot(members, weights, 1) + vague)
            pulled = np.tensordot(members, covariances @ pulls / variances[:, None], 1)
            means = (errors @ (pulled + BROAD.mean)).clip(0, 1)
            own_means, own_errors = (np.tensordot(members.T, x, 1) for x in (means, errors))
            gaps = (covariances @ pulls + shrink @ own_means).clip(0, 1) - own_means
            rest = shrink - np.eye(size)
            unsure = covariances + rest @ own_errors @ rest.transpose(0, 2, 1)
            squares = (gaps[..., 0] ** 2 + unsure.diagonal(axis1=1, axis2=2)).sum(0)
            earlier = variances
            variances = (squares + _ITS_WEIGHT * _USUAL_VARIANCE) / (len(kept) + _ITS_WEIGHT)
            if np.allclose(variances, earlier, rtol=1e-4):
                break
        correlations = _correlations(information, pulls - information @ own_means, variances)
        errors = errors.diagonal(axis1=1, axis2=2)
        return cls(means[..., 0], errors, variances, members.sum(1), correlations)

    def traits(self) -> np.ndarray:
        """Parameters × a few traits, which give most of the correlations (principal axes)."""
        count, reduced = min(_TRAITS, len(self.correlations) // 2), self.correlations.copy()
        for _ in range(_STEPS):
            sizes, directions = np.linalg.eigh(reduced)
            found = (directions * np.sqrt(sizes.clip(0)))[:, ::-1][:, :count]
            np.fill_diagonal(reduced, (found**2).sum(1).clip(0, _MOST_SHARED**2))
        found *= np.sign(found[np.abs(found).argmax(0), range(count)])
        return np.asarray(
            found / np.maximum(np.linalg.norm(found, axis=1) / _MOST_SHARED, 1)[:, None]
        )

    def laws(self, model: Model, group: int) -> list[Distribution]:
        """Each free parameter's distribution in a group."""
        found, spreads, traits = [], np.sqrt(self.variances), self.traits().round(2).tolist()
        for bounds, mean, sd, own in zip(
            model.free.values(), self.means[group], spreads, traits, strict=True
        ):
            low, high = bounds[:2]
            span = np.log(high / low) if bounds.logarithmic else high - low
            arguments = tuple(float(f"{x:.3g}") for x in (bounds.value(mean), sd * span))
            kind = "lognormal" if bounds.logarithmic else "normal"
            allowed = Range(low, high, False, False)
            found.append(Distribution(kind, arguments, allowed, bounds.whole, (low, high), (*own,)))
        return found

    def prior(self, group: int) -> Prior:
        """That of a mouse of this group."""
        return Prior(self.means[group], 1 / (self.variances + self.errors[group]))

    def scenario(self, model: Model, names: Sequence[str]) -> Scenario:
        """With a group of new mice for each that was fitted, of the same size."""
        groups = [
            model.drawn_from(self.laws(model, i)).model_copy(update={"name": name, "size": int(n)})
            for i, (name, n) in enumerate(zip(names, self.counts, strict=True))
            if n
        ]
        changes = {"name": f"{model.spec.name[:180]}-population", "mouse": groups[0].mouse}
        changes |= {"description": "New mice, which differ as the fitted ones do"}
        return model.scenario(groups).model_copy(update=changes)

    def table(self, model: Model, names: Sequence[str]) -> pd.DataFrame:
        """Each group's typical values with 95% intervals, and t tests against the first group's."""
        df = max(self.counts.sum() - np.count_nonzero(self.counts), 1)
        half, rows = special.stdtrit(df, 1 - LEVEL / 2) * np.sqrt(self.errors), []
        base, *others = np.flatnonzero(self.counts).tolist()
        for group in (base, *others):
            mean, spread = self.means[group], np.sqrt(self.variances)
            shares = mean, mean - half[group], mean + half[group], mean - spread, mean + spread
            columns = "value", "low", "high", "sd_below", "sd_above"
            table = pd.DataFrame(model.spread(np.clip(shares, 0, 1)).T, columns=columns)
            t = np.abs(mean - self.means[base]) / np.sqrt(self.errors[group] + self.errors[base])
            p = 2 * special.stdtr(df, -t) if group != base else np.nan * t
            least = least_p(int(self.counts[group]), int(self.counts[base]))
            table = table.assign(mice=int(self.counts[group]), p=np.maximum(p, least), p_student=p)
            keys = pd.DataFrame({"group": names[group], "parameter": model.names})
            rows.append(keys.join(table))
        return adjust(pd.concat(rows, ignore_index=True))


def learn(
    groups: np.ndarray, splits: int, estimate: Callable[[list[Any]], Iterable[tuple[int, Any]]]
) -> list[Population | None]:
    """A population for each split, from the sessions that it does not hold out, and one for all.

    `estimate` takes each mouse's position, priors and earlier optima, and gives its new optima.
    """
    optima: list[Any] = [[None] * (splits + 1) for _ in groups]
    populations: list[Population | None] = [None] * (splits + 1)
    for _ in range(_ROUNDS):
        for position, own in estimate(
            [(i, priors(populations, group), optima[i]) for i, group in enumerate(groups)]
        ):
            optima[position] = own
        *parts, whole = zip(*optima, strict=True)
        enough = (own if sum(map(bool, own)) >= MIN_MICE else None for own in parts)
        populations = [(own and Population.of(own, groups)) or None for own in (*enough, whole)]
    return populations


def priors(populations: Sequence[Population | None], group: int) -> list[Prior]:
    return [one.prior(group) if one else BROAD for one in populations]
