"""Fits one mouse or scores it at given values, whatever the likelihood."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from mousesim.engine.driver import Engine
from mousesim.fitting import likeness, split, twins, variables
from mousesim.fitting.held_out import PREDICTED, Forecast, Results
from mousesim.fitting.maximising import Optimum, Prior, Search
from mousesim.fitting.model import Model
from mousesim.fitting.points import Layout
from mousesim.fitting.subjects import SESSION, Subject
from mousesim.support.errors import InputError, SimulationError

MIN_EACH, MIN_BORROWING = 5, 10
"""The answered trials that a fit needs: for each parameter, and with a population's prior."""

_LOOSE = 0.6  # of the range: a 95% interval wider than this says little
_AT_BOUND = 0.01  # of the range; the estimate must also be within two standard errors
_TWIN_TRIALS, _FEWEST_TWINS = 40_000, 3
_EXAMPLE = 600  # trials


class Unfitted(Exception):
    """With the reason."""


class Estimate(NamedTuple):
    """Simulation multiplies its variances by `widening`, and adds `doubt` to them."""

    subject: Subject
    layout: Layout
    search: Search
    best: Optimum
    widening: float = 1.0
    doubt: Any = 0.0


class Reading(NamedTuple):
    """A mouse's latents, and its chances of going right if they came with them."""

    latents: pd.DataFrame
    rightward: np.ndarray | None


class Part(NamedTuple):
    """The fit of one unit: its rows of `parameters.csv`, and its values by level."""

    unit: Subject
    rows: list[dict[str, Any]]
    values: np.ndarray
    reading: Reading


@dataclass
class Fitter(ABC):
    """`priors` has one for each of the subject's splits and one for all its trials, or is empty."""

    least: ClassVar[int]  # answered trials

    model: Model
    subject: Subject
    engine: Engine
    effort: float
    priors: Sequence[Prior]

    def __post_init__(self) -> None:
        self.results = Results.begun(self.subject)

    @abstractmethod
    def search(
        self, subject: Subject, prior: Prior | None, given: list[np.ndarray], thorough: bool
    ) -> Estimate: ...

    @abstractmethod
    def forecast(self, split: Subject, prior: Prior | None) -> tuple[Estimate, Forecast]:
        """Of the sessions that a split holds out, from a fit to the others."""

    @abstractmethod
    def given(self) -> tuple[Forecast, Reading]:
        """Of every session, at the scenario's own values."""

    @abstractmethod
    def read(self, estimate: Estimate, unit: Subject, point: np.ndarray) -> Reading: ...

    @abstractmethod
    def idle(self, estimate: Estimate, ends: np.ndarray) -> list[str]:
        """For each share, why it has no effect; "" if it has one."""

    @abstractmethod
    def changes(self, unit: Subject, values: np.ndarray) -> dict[variables.Variable, Any]:
        """What a session's real trials do to the state of a twin that has these values."""

    def intervals(self, estimate: Estimate) -> tuple[Optimum, np.ndarray]:
        """The optimum, which the search for them may improve, and each share's 95% interval."""
        best = estimate.best
        return best, estimate.search.intervals(best, estimate.widening, estimate.doubt)

    def evidence(self, estimate: Estimate) -> Optimum:
        """Its optimum, with the information that a population should credit it with."""
        return estimate.best

    def final(self, unit: Subject, prior: Prior | None, earlier: list[Estimate]) -> Estimate:
        """The estimate to report."""
        return self.estimate(unit, prior, [own.best.point for own in earlier])

    @abstractmethod
    def finish(self, whole: Subject, values: np.ndarray) -> None:
        """Add to the results what only this kind of fit has."""

    def estimate(
        self, subject: Subject, prior: Prior | None, given: list[np.ndarray], thorough: bool = True
    ) -> Estimate:
        size = len(self.model.free) * (len(subject.levels) if subject.by else 1)
        if why := subject.obstacle(MIN_BORROWING if prior else max(self.least, MIN_EACH * size)):
            raise Unfitted(why)
        return self.search(subject, prior, given, thorough)

    def _held_out(self) -> tuple[list[Estimate], Forecast | None]:
        found = []
        for i, one in enumerate(self.subject.splits):
            try:
                found.append(self.forecast(one, self.priors[i] if self.priors else None))
            except Unfitted as reason:
                self.results.note(f"no score, since in the trials that are not held out {reason}")
                return [], None
        if not found:
            return [], None
        return [estimate for estimate, _ in found], Forecast.joined([own for _, own in found])

    def _parameters(self, estimate: Estimate) -> tuple[list[dict[str, Any]], np.ndarray]:
        """Its rows, and its point with the starting value for any that has no effect."""
        subject, layout, model, rows = estimate.subject, estimate.layout, self.model, []
        best, ends = self.intervals(estimate)
        reasons = self.idle(estimate, ends)
        point = np.where([bool(own) for own in reasons], layout.start, best.point)
        if len({j for j, own in zip(layout.parameters, reasons, strict=True) if own}) > 1:
            point = best.point  # two that are idle may each hide the other
        values = model.rounded(layout.values(np.vstack([point, ends.T])))
        lows, highs = model.spread(np.array([[0.0], [1.0]]))
        values[1] = np.minimum(values[1], values[0] - model.whole).clip(lows)  # what lies between
        values[2] = np.maximum(values[2], values[0] + model.whole).clip(None, highs)
        for (level, j), i in np.ndenumerate(layout.index):
            own = np.full(3, np.nan) if reasons[i] else values[:, level, j]
            row: Any = dict(zip(("value", "low", "high"), own.tolist(), strict=True))
            width, to_bound = ends[i, 1] - ends[i, 0], min(point[i], 1 - point[i])
            flags: Any = {
                "at_bound": not reasons[i] and bool(to_bound <= min(_AT_BOUND, width / 2)),
                "unconstrained": bool(reasons[i] or width > _LOOSE),
            }
            place: Any = {"level": subject.levels[level]} if subject.by or model.drifting else {}
            rows.append(
                {"parameter": model.names[j], **row, **flags, "no_effect": reasons[i], **place}
            )
        return rows, point

    def _fit_units(self, earlier: list[Estimate]) -> Iterator[Part]:
        """Each unit begins in the state that the one before it left."""
        prior, model = self.priors[-1] if self.priors else None, self.model
        units, values = self.subject.units(), model.spread(model.start())[None]
        for unit in units:
            try:
                estimate = self.final(unit, prior, earlier)
            except Unfitted as reason:
                if self.subject.by != SESSION:
                    raise
                self.results.note(f"session {unit.levels[0]} is not fitted: {reason}")
            else:
                rows, point = self._parameters(estimate)
                values = estimate.layout.values(point)
                yield Part(unit, rows, values, self.read(estimate, unit, point))
            if unit is not units[-1]:
                self.model = self.model.after(self.changes(unit, values))
        self.model = model

    def _explain_split(self) -> None:
        subject = self.subject
        for level in subject.unscored_levels():
            self.results.note(
                f"its trials with {subject.by} = {level} are not scored, since that takes a second "
                f"session of them, and {split.MIN_LEVEL_TRIALS} trials to fit"
            )
        if not subject.splits:
            self.results.note("no score, since no session is left to hold out")
        elif subject.has_one_session:
            self.results.note("scored on held-out stretches of its only session")

    def fit(self, baselines: Callable[[], pd.DataFrame], example: bool) -> Results:
        results = self.results
        try:
            earlier, forecast = self._held_out()
            parts = list(self._fit_units(earlier))
        except (Unfitted, SimulationError) as fault:
            return results.refused(str(fault))
        if not parts:
            return results.refused("none of its sessions could be")
        if forecast or not self.subject.splits:
            self._explain_split()
        if forecast:
            results.score(self.subject, self.model.name, forecast, baselines())
        units, rows, values, readings = zip(*parts, strict=True)
        results.summary["parameters"] = [row for own in rows for row in own]
        self._describe(Subject.joined(units), np.concatenate(values), readings, example)
        return results

    def score(self, example: bool) -> Results:
        """At the scenario's own values."""
        try:
            forecast, reading = self.given()
        except SimulationError as fault:
            return self.results.refused(str(fault), "scored")
        self.results.score(self.subject, self.model.name, forecast, None)
        self.results.summary["parameters"] = []
        self._describe(self.subject, np.zeros((1, 0)), [reading], example)
        return self.results

    def _describe(
        self, subject: Subject, values: np.ndarray, readings: Sequence[Reading], example: bool
    ) -> None:
        results, keys = self.results, subject.trials[["session", "trial"]]
        latents = pd.concat([own.latents for own in readings], ignore_index=True)
        late = [name for name in latents if variables.OWN_TRIAL in name]
        latents.loc[subject.choices == 0, late] = np.nan
        results.latents = pd.concat([keys.reset_index(drop=True), latents], axis=1)
        results.latents.insert(0, "mouse", subject.name)
        chances = [own.rightward for own in readings if own.rightward is not None]
        if example and chances:
            table = subject.trials.filter([*keys, *subject.task.columns])
            table = table.assign(**{PREDICTED: np.concatenate(chances)})
            middle = table.session == table.session.iloc[len(table) // 2]
            results.summary["example"] = table[middle][:_EXAMPLE].to_dict("records")
        self.finish(subject, values)
        count = int(np.clip(_TWIN_TRIALS // len(keys), _FEWEST_TWINS, twins.TWINS_SHOWN))
        try:
            lives = likeness.lives(self.model, subject, values, self.engine, count)
            results.summary |= likeness.beside(subject, lives, profiles=True)
        except (InputError, SimulationError) as error:
            results.note(f"it has no twins: {error}")
