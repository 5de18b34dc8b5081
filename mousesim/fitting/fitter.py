"""Fits one mouse, scores the fit, and sets the mouse beside its twins."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mousesim.components.task import Trials
from mousesim.engine.driver import Engine
from mousesim.engine.streams import stream
from mousesim.fitting import prediction
from mousesim.fitting.baselines import predict_baselines
from mousesim.fitting.model import Kind, Model
from mousesim.fitting.moments import Moments
from mousesim.fitting.no_effect import NO_TIMES, Probe
from mousesim.fitting.objective import Objective
from mousesim.fitting.search import Estimate, search
from mousesim.fitting.subjects import Subject
from mousesim.fitting.twins import Twin
from mousesim.stats import conditions

TWINS_SHOWN = 10
"""The twins whose mean is set beside a mouse, and the size of its group in `fitted.yaml`."""

PREDICTED = "p_right"  # the column of predictions, whatever the task

_SIMULATIONS = 30  # for each free parameter and two more
_FIRST_STEP, _SECOND_STEP = 0.15, 0.04
_LOOSE = 0.6  # of the range: a 95% interval wider than this says little
_AT_BOUND = 0.01
_NO_ESTIMATE = dict.fromkeys(["value", "low", "high"], np.nan) | {
    "at_bound": False,
    "unconstrained": True,
}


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

    def predictions(self, estimate: Estimate) -> pd.DataFrame:
        """The held-out trials, with each model's probability of a rightward choice."""
        subject, count = self.subject, max(round(self.effort * prediction.TWINS), 1)
        wanted = subject.held_out & subject.columns["counted"]
        table = predict_baselines(subject)
        twins = self._twins(prediction.Follower, estimate.point, count)
        table[self.model.name] = prediction.predict(twins, wanted)
        keys = subject.trials[["session", "trial"]].assign(choice=subject.choices)
        table = table.melt(var_name="model", value_name=PREDICTED, ignore_index=False)
        table = table.join(keys[wanted], how="inner").assign(mouse=subject.name)
        return table[["mouse", "model", *keys, PREDICTED]]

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
            rows.append(
                {
                    "parameter": name,
                    "value": float(bounds.value(share)),
                    "low": float(bounds.value(low)),
                    "high": float(bounds.value(high)),
                    "at_bound": bool(min(share, 1 - share) < _AT_BOUND),
                    "unconstrained": bool(high - low > _LOOSE),
                }
            )
        reasons = self._no_effect(estimate.point, [bool(row["unconstrained"]) for row in rows])
        return [
            row | (_NO_ESTIMATE if reason else {}) | {"no_effect": reason}
            for row, reason in zip(rows, reasons, strict=True)
        ]

    def beside(self, point: np.ndarray) -> dict[str, list[dict[str, Any]]]:
        """The statistics and curves of the mouse, and the means of its twins'."""
        task, real = self.model.task, self.subject.columns
        twins = [
            twin.simulate() | {"counted": real["counted"]}
            for twin in self._twins(Twin, point, TWINS_SHOWN)
        ]
        found = {}
        for name, measure in [("statistics", task.fit_summary), ("curves", self._curves)]:
            mean = pd.DataFrame(map(measure, twins)).mean()
            found[name] = [
                {"statistic": key, "real": float(value), "twin": float(mean.get(key, np.nan))}
                for key, value in measure(real).items()
            ]
        return found

    def _curves(self, trials: Trials) -> dict[str, float]:
        """Rightward choices at each place on the task's curves that has ten answers or more."""
        task = self.model.task
        if not (axes := task.fit_curves(trials)):
            return {}
        choices = trials[task.columns_with("choice")[0]]
        answered = trials["counted"] & (choices != 0)
        right = pd.Series(choices[answered] == 1).groupby([x[answered] for x in axes.values()])
        shares = right.mean()[right.size() >= 10]
        return {" ".join(map(str, np.ravel(place))): share for place, share in shares.items()}


def fit_mouse(fitter: Fitter, refit: bool) -> tuple[dict[str, Any], pd.DataFrame | None]:
    """A mouse's results as plain data, and its predictions.

    With `refit`, the parameters are fitted again to all sessions once the scores are settled.
    """
    subject = fitter.subject
    result: dict[str, Any] = {"mouse": subject.name, "phase": subject.phase, "notes": []}
    result["sessions"] = subject.trials.session.nunique()
    obstacle = subject.obstacle()
    if obstacle or (estimate := fitter.estimate(subject.fitted)) is None:
        reason = obstacle or "nearly all its simulations failed or hardly ever answered"
        return result | {"notes": [f"not fitted: {reason}"]}, None
    predictions = None
    if subject.scored.any():
        predictions = fitter.predictions(estimate)
        answered = predictions[predictions.choice != 0].groupby("model", sort=False)
        result["scores"] = [
            {"model": model, "held_out_bits": prediction.bits(own[PREDICTED], own.choice)}
            | {"trials": len(own)}
            for model, own in answered
        ]
        if refit and (again := fitter.estimate(subject, estimate)):
            estimate = again
        elif refit:
            result["notes"].append("the fit to all sessions failed, so this is the odd ones'")
    else:
        result["notes"].append("no score, since no session is left to hold out")
    if subject.task.columns_with("time") and not subject.fitted.has_times:
        result["notes"].append("fitted to choices alone, for lack of response times")
    control, *others = conditions.masks(subject.trials)
    if others:
        result["notes"].append(
            f"fitted and scored on its trials with {control or 'no intervention'}; those with "
            f"{', '.join(others)} count only as history"
        )
    rows = fitter.parameters(estimate)
    result["notes"] += [
        f"{row['parameter']} has no effect, and so no estimate: {row['no_effect']}"
        for row in rows
        if row["no_effect"] not in ("", NO_TIMES)  # that has its note
    ]
    result |= {"parameters": rows, "misfit": estimate.misfit}
    idle = [bool(row["no_effect"]) for row in rows]
    point = np.where(idle, fitter.model.start(), estimate.point)
    return result | fitter.beside(point), predictions
