"""A population for the mice: each parameter is normal, with a mean and a variance for each group.

It is found by empirical Bayes. Each mouse's likelihood is taken as Gaussian about its present
estimate, the population is fitted to those by restricted maximum likelihood, and the mice are
fitted again under it. Correlations are found last, and play no part in that.

Groups are compared as in Welch's test, with errors from leaving out each mouse in turn. So the
test does not rest on the variances being right.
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
_LEAST_VARIANCE = 1e-24
_APART = 1.5  # correlations shrink as if so many more mice had none
_TRAITS, _MOST_SHARED = 5, 0.98  # the second leaves room for rounding
_POOLED_WEIGHT = 0.25  # a group's variance is drawn toward that of all groups, as by so many mice
_ERROR_WEIGHT = 0.5  # and that toward a typical mouse's error variance, which keeps it above 0


def _diagonals(matrices: np.ndarray) -> np.ndarray:
    return matrices.diagonal(axis1=1, axis2=2)


def _correlations(information: np.ndarray, pulls: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Between mice's true values, apart from those between the errors of their estimates.

    `pulls` are the slopes of each mouse's likelihood at its group's means, and `variances` are
    mice × parameters.
    """
    spreads = np.sqrt(variances)[..., None]
    information, pulls = information * spreads * spreads.mT, pulls * spreads
    covariance = apart = np.eye(variances.shape[1])
    for _ in range(_STEPS):
        unsure = np.linalg.inv(information + np.linalg.inv(covariance))
        gaps = unsure @ pulls
        squares = (gaps @ gaps.transpose(0, 2, 1) + unsure).sum(0)
        covariance = (squares + _APART * apart) / (len(pulls) + _APART)
    return np.asarray(covariance / np.sqrt(np.outer(*[covariance.diagonal()] * 2)))


def _jackknife(weights: np.ndarray, pulled: np.ndarray) -> np.ndarray:
    """The variance of one group's means, from their values without each of its mice."""
    mice, size = weights.shape[:2]
    if mice < 2:
        return np.full(size, np.nan)
    others = weights.sum(0) - weights + np.eye(size)
    means = np.linalg.solve(others, pulled.sum(0) - pulled + BROAD.mean)[..., 0]
    return np.asarray((mice - 1) * means.var(0))


@dataclass
class Population:
    """All but the last two are groups × parameters.

    `errors` are the variances of the `means` if the population is as fitted, and `jackknife` has
    them whatever it is.
    """

    means: np.ndarray
    errors: np.ndarray
    jackknife: np.ndarray
    variances: np.ndarray
    counts: np.ndarray
    correlations: np.ndarray

    @classmethod
    def of(cls, optima: Sequence[Optimum | None], groups: np.ndarray) -> "Population":
        kept = [one for one in optima if one]
        group = groups[[one is not None for one in optima]]
        members = np.eye(groups.max() + 1)[group].T
        counts = members.sum(1)
        if len(kept) < MIN_MICE:
            raise InputError(f"a hierarchical fit needs {MIN_MICE} mice that can be fitted")
        information = np.array([one.information for one in kept])
        # A pull past a bound is dropped, or it would move the parameters that go with that one.
        slopes = [one.gradient * ((one.point > 0) & (one.point < 1)) for one in kept]
        pulls = np.add(slopes, [one.information @ one.point for one in kept])[..., None]
        identity = np.eye(information.shape[-1])
        typical_error = 1 / (np.median(_diagonals(information), 0) + BROAD.precision)
        variances = np.full((len(counts), len(identity)), 1 / BROAD.precision)
        for _ in range(_STEPS):
            precisions = identity / variances[group, None]
            covariances = np.linalg.inv(information + precisions)
            shrink = covariances @ precisions  # how a mouse's estimate follows its group's mean
            weights, pulled = precisions - precisions @ shrink, shrink.mT @ pulls
            errors = np.linalg.inv(np.tensordot(members, weights, 1) + identity)
            means = (errors @ (np.tensordot(members, pulled, 1) + BROAD.mean)).clip(0, 1)
            gaps = (covariances @ pulls + shrink @ means[group]).clip(0, 1) - means[group]
            rest = shrink - identity
            unsure = covariances + rest @ errors[group] @ rest.mT
            squares = members @ (gaps[..., 0] ** 2 + _diagonals(unsure))
            pooled = (squares.sum(0) + _ERROR_WEIGHT * typical_error) / (len(kept) + _ERROR_WEIGHT)
            earlier = variances
            variances = (squares + _POOLED_WEIGHT * pooled) / (counts[:, None] + _POOLED_WEIGHT)
            if np.allclose(variances, earlier, rtol=1e-4, atol=0):
                break
        jackknife = np.array([_jackknife(weights[own], pulled[own]) for own in members > 0])
        at_means = pulls - information @ means[group]
        correlations = _correlations(information, at_means, variances[group])
        return cls(means[..., 0], _diagonals(errors), jackknife, variances, counts, correlations)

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
        found, spreads, traits = [], np.sqrt(self.variances[group]), self.traits().round(2).tolist()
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
        return Prior(self.means[group], 1 / (self.variances + self.errors)[group])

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

    def p_values(self, group: int, base: int) -> np.ndarray:
        """Welch's, for each parameter's difference between two groups."""
        shares = self.jackknife[[group, base]].clip(_LEAST_VARIANCE)
        freedom = (self.counts[[group, base], None] - 1).clip(1)
        df = shares.sum(0) ** 2 / (shares**2 / freedom).sum(0)
        t = np.abs(self.means[group] - self.means[base]) / np.sqrt(shares.sum(0))
        return np.asarray(2 * special.stdtr(df, -t))

    def half_widths(self, group: int) -> np.ndarray:
        """Of the 95% intervals of a group's means. It takes two mice."""
        quantile = special.stdtrit(max(self.counts[group] - 1, 1), 1 - LEVEL / 2)
        return np.asarray(quantile * np.sqrt(self.jackknife[group]))

    def table(self, model: Model, names: Sequence[str]) -> pd.DataFrame:
        """Each group's typical values with 95% intervals, and tests against the first group's."""
        groups, rows = np.flatnonzero(self.counts).tolist(), []
        for group in groups:
            mean, half = self.means[group], self.half_widths(group)
            spread, mice = np.sqrt(self.variances[group]), int(self.counts[group])
            shares = mean, mean - half, mean + half, mean - spread, mean + spread
            columns = "value", "low", "high", "sd_below", "sd_above"
            table = pd.DataFrame(model.spread(np.clip(shares, 0, 1)).T, columns=columns)
            p = self.p_values(group, groups[0]) if group != groups[0] else np.nan * mean
            least = least_p(mice, int(self.counts[groups[0]]))
            table = table.assign(mice=mice, p=np.maximum(p, least), p_student=p)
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
