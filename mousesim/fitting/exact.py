"""Fits one mouse by its exact likelihood."""

from dataclasses import dataclass, field

import numpy as np
from scipy import special

from mousesim.fitting.fitter import Estimate, Fitter, Reading, Unfitted
from mousesim.fitting.held_out import Forecast
from mousesim.fitting.likelihood import Exact, Likelihood, log_likelihood
from mousesim.fitting.maximising import Prior, Search
from mousesim.fitting.subjects import Subject
from mousesim.support.chance import stream
from mousesim.support.errors import SimulationError

NO_EFFECT = "it changes no prediction, at the other parameters' fitted values"

_STARTS = 6
_SHORT = 3000  # with fewer trials there are more optima, and a start costs little
_LEAST = 1e-13  # the softmax gives no action less


def chances(odds: np.ndarray) -> np.ndarray:
    return np.asarray(special.expit(odds).clip(_LEAST, 1 - _LEAST))


@dataclass
class ExactFitter(Fitter):
    least = 50

    exact: Exact
    total: float = 0.0  # the log-likelihood of all that has been read
    whole: Likelihood | None = field(default=None, repr=False)

    def search(
        self, subject: Subject, prior: Prior | None, given: list[np.ndarray], thorough: bool
    ) -> Estimate:
        likelihood = Likelihood(self.exact, subject, self.engine)
        layout, short = likelihood.layout, subject.answered.sum() < _SHORT
        starts = max(round(self.effort * _STARTS * (1 + short)), 1) * thorough
        search, rng = (
            Search(likelihood, layout.prior(prior or Prior())),
            stream(self.model.spec.seed, "starts"),
        )
        best = search.best([*given, layout.start], starts, rng, layout.parameters)
        fault = likelihood.fault(layout.values(best.point if best else layout.start))
        if fault or not best:
            raise Unfitted(fault or "its logits have no finite slopes")
        return Estimate(subject, layout, search, best)

    def _whole(self, values: np.ndarray) -> Likelihood:
        self.whole = self.whole or Likelihood(self.exact, self.subject, self.engine)
        if fault := self.whole.fault(values):
            raise SimulationError(fault)
        return self.whole

    def forecast(self, split: Subject, prior: Prior | None) -> tuple[Estimate, Forecast]:
        estimate = self.estimate(split.fitted, prior, [])
        point = estimate.layout.carried(estimate.best.point)
        odds = self._whole(estimate.layout.values(point)).odds(point[None])[0]
        return estimate, Forecast(np.where(split.held_out, chances(odds), np.nan))

    def _read(self, likelihood: Likelihood, values: np.ndarray) -> Reading:
        odds, latents = likelihood.read(values)
        self.total += float(log_likelihood(odds, likelihood.signs))
        return Reading(latents, chances(odds))

    def given(self) -> tuple[Forecast, Reading]:
        reading = self._read(self._whole(np.zeros((1, 0))), np.zeros((1, 0)))
        assert reading.rightward is not None
        return Forecast(reading.rightward), reading

    def read(self, estimate: Estimate, unit: Subject, point: np.ndarray) -> Reading:
        likelihood = estimate.search.model
        assert isinstance(likelihood, Likelihood)
        return self._read(likelihood, estimate.layout.values(point))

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
