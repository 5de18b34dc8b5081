"""Fits one mouse by its exact likelihood."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from mousesim.engine.driver import Engine
from mousesim.fitting.fitter import Estimate, Fitter, Reading, Unfitted
from mousesim.fitting.held_out import Forecast
from mousesim.fitting.likelihood import Exact, Likelihood, log_likelihood
from mousesim.fitting.maximising import Optimum, Prior, Search
from mousesim.fitting.profile import profile_intervals
from mousesim.fitting.subjects import Subject
from mousesim.fitting.variables import Variable
from mousesim.support.chance import stream
from mousesim.support.errors import SimulationError

NO_EFFECT = "it changes no prediction, at the other parameters' fitted values"

_STARTS = 3
_SHORT = 3000  # with fewer trials there are more optima, and a start costs little
_LEAST = 1e-13  # the softmax gives no action less


def chances(odds: np.ndarray) -> np.ndarray:
    return np.asarray(special.expit(odds).clip(_LEAST, 1 - _LEAST))


@dataclass
class ExactFitter(Fitter):
    least = 50

    exact: Exact
    total: float = 0.0  # the log-likelihood of all that has been read

    def _likelihood(self, subject: Subject, engine: Engine | None = None) -> Likelihood:
        exact = copy.copy(self.exact)
        exact.model = self.model  # which may have a past
        return Likelihood(exact, subject, engine or self.engine)

    def search(
        self, subject: Subject, prior: Prior | None, given: list[np.ndarray], thorough: bool
    ) -> Estimate:
        likelihood = self._likelihood(subject)
        layout, short = likelihood.layout, subject.fitted.sum() < _SHORT
        starts = max(round(self.effort * _STARTS * (1 + short)), 1) * thorough
        search = Search(likelihood, layout.prior(prior or Prior()))
        rng, edges = stream(self.model.spec.seed, "starts"), layout.separate() if thorough else []
        best = search.best([*given, layout.start], starts, rng, layout.parameters, edges)
        fault = likelihood.fault(layout.values(best.point if best else layout.start))
        if fault or not best:
            raise Unfitted(fault or "its logits have no finite slopes")
        return Estimate(subject, layout, search, best)

    def forecast(self, split: Subject, prior: Prior | None) -> tuple[Estimate, Forecast]:
        estimate = self.estimate(split, prior, [])
        likelihood, layout = estimate.search.model, estimate.layout
        assert isinstance(likelihood, Likelihood)
        odds = likelihood.everywhere(layout.values(layout.carried(estimate.best.point)))
        return estimate, Forecast(np.where(split.held_out, chances(odds), np.nan))

    def final(self, unit: Subject, prior: Prior | None, earlier: list[Estimate]) -> Estimate:
        """A long life has the peaks that the split's search has found, so it starts from those."""
        if not earlier or earlier[0].subject.fitted.sum() < _SHORT:
            return super().final(unit, prior, earlier)
        peaks = {round(one.value): one.point for one in earlier[0].search.optima}
        given = [own.best.point for own in earlier] + list(peaks.values())
        return self.estimate(unit, prior, given, thorough=False)

    def _read(self, likelihood: Likelihood, values: np.ndarray) -> Reading:
        odds, latents = likelihood.read(values)
        self.total += log_likelihood(odds[likelihood.rows], likelihood.signs)
        return Reading(latents, chances(odds))

    def given(self) -> tuple[Forecast, Reading]:
        likelihood, no_values = self._likelihood(self.subject), np.zeros((1, 0))
        if fault := likelihood.fault(no_values):
            raise SimulationError(fault)
        reading = self._read(likelihood, no_values)
        assert reading.rightward is not None
        return Forecast(reading.rightward), reading

    def read(self, estimate: Estimate, unit: Subject, point: np.ndarray) -> Reading:
        likelihood = estimate.search.model
        assert isinstance(likelihood, Likelihood)
        return self._read(likelihood, estimate.layout.values(point))

    def changes(self, unit: Subject, values: np.ndarray) -> dict[Variable, Any]:
        return self._likelihood(unit, Engine("python")).changes(values)

    def intervals(self, estimate: Estimate) -> tuple[Optimum, np.ndarray]:
        """From the profile likelihood; a walk over sessions has too many values for that."""
        if self.model.drifting:
            return super().intervals(estimate)
        return profile_intervals(estimate.search, estimate.best)

    def idle(self, estimate: Estimate, ends: np.ndarray) -> list[str]:
        return [NO_EFFECT * bool(np.isnan(low)) for low in ends[:, 0]]

    def finish(self, whole: Subject, values: np.ndarray) -> None:
        if self.model.drifting:  # a walk's values are not free, so they have no count
            return
        trials, size = int(whole.answered.sum()), values.size
        self.results.summary["likelihood"] = [
            {"log_likelihood": self.total, "parameters": size, "trials": trials}
            | {
                "aic": 2 * (size - self.total),
                "bic": size * np.log(max(trials, 1)) - 2 * self.total,
            }
        ]
