"""Fits one mouse, scores the fit, and sets the mouse beside its twins."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mousesim.engine.driver import Engine
from mousesim.engine.streams import stream
from mousesim.fitting import prediction
from mousesim.fitting.model import Model, TooSlow
from mousesim.fitting.no_effect import NO_TIMES, Probe
from mousesim.fitting.search import Estimate, search
from mousesim.fitting.subjects import Subject
from mousesim.paradigms.wheel import statistics
from mousesim.paradigms.wheel.fitting.baselines import predict_baselines
from mousesim.paradigms.wheel.fitting.moments import Statistics, has_times
from mousesim.stats import conditions
from mousesim.support.errors import InputError, SimulationError

TWINS_SHOWN = 10
"""The twins whose mean is set beside a mouse, and the size of its group in `fitted.yaml`."""

_SIMULATIONS = 30  # for each free parameter and two more
_FIRST_STEP, _SECOND_STEP = 0.15, 0.04
_LOOSE = 0.6  # of the range: a 95% interval wider than this says little
_AT_BOUND = 0.01
_NO_ESTIMATE = dict.fromkeys(["value", "low", "high"], np.nan) | {
    "at_bound": False,
    "unconstrained": True,
}
_SLOWEST = 8  # times the ticks of the starting point, or of the real mouse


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

    def _twin(self, point: np.ndarray, trials: pd.DataFrame, number: int) -> Any:
        model = self.model
        last = model.replaying(trials)
        twin = model.newborn(self.subject.name, model.values(point), last, self.engine, number)
        return model.follow(twin, trials)

    def _most_ticks(self, point: np.ndarray, trials: pd.DataFrame) -> float:
        twin = self._twin(point, trials, 1)
        real_ticks = trials.response_time.clip(0, twin.task.timeout).sum() / twin.task.tick
        return float(_SLOWEST * max(self.model.simulate(twin)[1], real_ticks))

    def estimate(self, trials: pd.DataFrame, earlier: Estimate | None = None) -> Estimate | None:
        """Fit to these trials, from the scenario's values or more briefly from an earlier fit."""
        rng = stream(self.model.spec.seed, self.subject.name, "fit", earlier is None)
        statistics = Statistics(trials, rng)
        start = self.model.start() if earlier is None else earlier.point
        most_ticks = self._most_ticks(start, trials)

        def residuals(point: np.ndarray, number: int) -> np.ndarray | None:
            self._step()
            try:
                simulated, _ = self.model.simulate(self._twin(point, trials, number), most_ticks)
            except (TooSlow, SimulationError, InputError):  # values that it cannot live with
                return None
            return statistics.residuals(simulated)

        if earlier is None:
            return search(residuals, start, _FIRST_STEP, self.simulations, rng)
        return search(residuals, start, _SECOND_STEP, self.simulations * 2 // 3, rng)

    def predictions(self, estimate: Estimate) -> pd.DataFrame:
        """The held-out trials, with each model's probability of a rightward choice."""
        model, trials = self.model, self.subject.trials
        held_out = np.array(trials.held_out & trials.counted)
        table = predict_baselines(self.subject)
        twins = max(round(self.effort * prediction.TWINS), 1)
        values = model.values(estimate.point)
        table[model.name] = prediction.predict(
            model, self.subject.name, values, trials, held_out, twins, self.engine, self._step
        )
        keys = trials[["session", "trial", "choice"]].assign(mouse=self.subject.name)
        return table.melt(var_name="model", value_name="p_right", ignore_index=False).join(
            keys[held_out], how="inner"
        )[["mouse", "model", "session", "trial", "choice", "p_right"]]

    def _no_effect(self, point: np.ndarray, unconstrained: list[bool]) -> list[str]:
        name, trials = self.subject.name, self.subject.fitted
        statistics = Statistics(trials, stream(self.model.spec.seed, name, "no effect"))
        most_ticks = self._most_ticks(point, trials)
        probe = Probe(self.model, name, trials, statistics, self.engine, most_ticks, point)
        return probe.reasons(unconstrained)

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
        trials, among = self.subject.trials, self.subject.trials.counted.to_numpy()
        real = {name: trials[name].to_numpy() for name in trials}
        twins = [
            self.model.simulate(self._twin(point, trials, number + 1))[0]
            for number in range(TWINS_SHOWN)
        ]
        found = {}
        for name, measure in [("statistics", statistics.statistics), ("curves", _curves)]:
            mean = pd.DataFrame(measure(twin, among) for twin in twins).mean()
            found[name] = [
                {"statistic": key, "real": float(value), "twin": float(mean.get(key, np.nan))}
                for key, value in measure(real, among).items()
            ]
        return found


def _curves(trials: Mapping[str, np.ndarray], among: np.ndarray) -> dict[str, float]:
    """Rightward choices by "block contrast", in the conditions with ten answers or more."""
    answered = among & (trials["choice"] != 0)
    keys = [statistics.block_sides(trials["p_right"]), trials["contrast"].round(6) + 0.0]
    right = pd.Series(trials["choice"][answered] == 1).groupby([key[answered] for key in keys])
    return {f"{b} {c}": share for (b, c), share in right.mean()[right.size() >= 10].items()}


def fit_one(fitter: Fitter, refit: bool) -> tuple[dict[str, Any], pd.DataFrame | None]:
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
            {"model": model, "held_out_bits": prediction.bits(own.p_right, own.choice)}
            | {"trials": len(own)}
            for model, own in answered
        ]
        if refit and (again := fitter.estimate(subject.trials, estimate)):
            estimate = again
        elif refit:
            result["notes"].append("the fit to all sessions failed, so this is the odd ones'")
    else:
        result["notes"].append("no score, since no session is left to hold out")
    if not has_times(subject.fitted):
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
