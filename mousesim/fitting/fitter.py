"""Fits one mouse, scores the fit, and sets the mouse beside its twins."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mousesim.engine.driver import Engine
from mousesim.engine.streams import stream
from mousesim.fitting import likeness, prediction
from mousesim.fitting.held_out import Results
from mousesim.fitting.model import Kind, Model
from mousesim.fitting.moments import Moments
from mousesim.fitting.no_effect import NO_TIMES, Probe
from mousesim.fitting.objective import Objective
from mousesim.fitting.search import Estimate, search
from mousesim.fitting.subjects import Subject
from mousesim.fitting.twins import TWINS_SHOWN, Twin
from mousesim.scenario.free import Bounds, Spread

_SIMULATIONS = 30  # for each free parameter and two more
_FIRST_STEP, _SECOND_STEP = 0.15, 0.04
_LOOSE = 0.6  # of the range: a 95% interval wider than this says little
_AT_BOUND = 0.01
_NO_ESTIMATE = dict.fromkeys(["value", "low", "high"], np.nan) | {
    "at_bound": False,
    "unconstrained": True,
}


def parameter_row(
    name: str, bounds: Bounds, share: float, low: float, high: float, no_effect: str = ""
) -> dict[str, Any]:
    """From shares of the bounds."""
    shares = np.array([share, low, high])
    values = map(bounds.value, shares) if bounds.whole else Spread([bounds])(shares)
    row = {
        "parameter": name,
        **dict(zip(("value", "low", "high"), map(float, values), strict=True)),
    }
    row |= {
        "at_bound": bool(min(share, 1 - share) < _AT_BOUND),
        "unconstrained": bool(high - low > _LOOSE),
    }
    return row | (_NO_ESTIMATE if no_effect else {}) | {"no_effect": no_effect}


@dataclass
class Fitter:
    """`effort` scales the numbers of simulations and of roll-outs."""

    model: Model
    subject: Subject
    engine: Engine
    effort: float
    on_progress: Callable[[float], None] | None = None
    steps: int = 0

    @property
    def simulations(self) -> int:
        size = len(self.model.free) + 2
        return max(round(self.effort * _SIMULATIONS * size), 6 * size)

    def _step(self) -> None:
        self.steps += 1
        if self.on_progress:
            self.on_progress(min(self.steps / (1.7 * self.simulations), 0.99))

    def _twins(self, cls: type[Kind], point: np.ndarray, count: int) -> Iterator[Kind]:
        spec = self.model.of_twins(self.subject.name, point, self.subject.trials)
        for number in range(count):
            yield self.model.born(cls, spec, self.engine, number + 1)
            self._step()

    def estimate(self, subject: Subject, earlier: Estimate | None = None) -> Estimate | None:
        """Fit to its trials, from the scenario's values or more briefly from an earlier fit."""
        rng = stream(self.model.spec.seed, subject.name, "fit", earlier is None)
        start = self.model.start() if earlier is None else earlier.point
        objective = Objective.near(start, self.model, subject, self.engine, Moments(subject, rng))

        def residuals(point: np.ndarray, number: int) -> np.ndarray | None:
            self._step()
            twin = objective.at(point, number)
            return objective.moments.residuals(twin) if twin else None

        if earlier is None:
            return search(residuals, start, _FIRST_STEP, self.simulations, rng)
        return search(residuals, start, _SECOND_STEP, self.simulations * 2 // 3, rng)

    def predictions(self, point: np.ndarray, among: np.ndarray) -> np.ndarray:
        """The probability of a rightward choice on those of these trials that count; or NaN."""
        twins = self._twins(
            prediction.Follower, point, max(round(self.effort * prediction.TWINS), 1)
        )
        return prediction.predict(twins, among & self.subject.columns["counted"])

    def _no_effect(self, point: np.ndarray, unconstrained: list[bool]) -> list[str]:
        subject = self.subject.fitted
        moments = Moments(subject, stream(self.model.spec.seed, subject.name, "no effect"))
        objective = Objective.near(point, self.model, subject, self.engine, moments)
        return Probe(objective, point).reasons(unconstrained)

    def parameters(self, estimate: Estimate) -> list[dict[str, Any]]:
        """Each value, its 95% interval and its flags. A poor fit widens the intervals."""
        model, rows = self.model, []
        errors = np.sqrt(np.diag(estimate.covariance) * max(estimate.misfit, 1))
        for name, bounds, share, half in zip(
            model.names, model.free.values(), estimate.point, 1.96 * errors, strict=True
        ):
            low, high = max(share - half, 0), min(share + half, 1)
            if half > 0.5:  # no more is known than the bounds said
                low, high = 0, 1
            rows.append(parameter_row(name, bounds, share, low, high))
        reasons = self._no_effect(estimate.point, [bool(row["unconstrained"]) for row in rows])
        return [
            row | (_NO_ESTIMATE if reason else {}) | {"no_effect": reason}
            for row, reason in zip(rows, reasons, strict=True)
        ]

    def beside(self, point: np.ndarray) -> dict[str, Any]:
        lives = (twin.simulate() for twin in self._twins(Twin, point, TWINS_SHOWN))
        return likeness.beside(self.subject, lives)


def score_mouse(fitter: Fitter) -> Results:
    """At the scenario's own values, on every session."""
    subject, point = fitter.subject, np.zeros(0)
    results = Results.begun(subject)
    predicted = fitter.predictions(point, np.ones(len(subject.trials), bool))
    results.score(subject, fitter.model.name, predicted, None, error=np.nan)
    results.summary |= {"parameters": []} | fitter.beside(point)
    return results


def fit_mouse(fitter: Fitter, refit: bool, baselines: Callable[[], pd.DataFrame]) -> Results:
    """With `refit`, the parameters are fitted again to all sessions once the scores are settled."""
    subject = fitter.subject
    results, obstacle = Results.begun(subject), subject.obstacle()
    notes = results.summary["notes"]
    if obstacle or (estimate := fitter.estimate(subject.fitted)) is None:
        return results.refused(
            obstacle or "nearly all its simulations failed or hardly ever answered"
        )
    if subject.scored.any():
        predicted = fitter.predictions(estimate.point, subject.held_out)
        results.score(subject, fitter.model.name, predicted, baselines(), error=np.nan)
        if refit and (again := fitter.estimate(subject, estimate)):
            estimate = again
        elif refit:
            notes.append("the fit to all sessions failed, so this is the odd ones'")
    else:
        notes.append("no score, since no session is left to hold out")
    if subject.task.columns_with("time") and not subject.fitted.has_times:
        notes.append("fitted to choices alone, for lack of response times")
    rows = fitter.parameters(estimate)
    notes += [
        f"{row['parameter']} has no effect, and so no estimate: {row['no_effect']}"
        for row in rows
        if row["no_effect"] not in ("", NO_TIMES)  # that has its note
    ]
    results.summary |= {"parameters": rows, "misfit": estimate.misfit}
    idle = [bool(row["no_effect"]) for row in rows]
    results.summary |= fitter.beside(np.where(idle, fitter.model.start(), estimate.point))
    return results
