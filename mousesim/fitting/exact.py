"""Fits one mouse by its exact likelihood, or scores it at given values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mousesim.engine.driver import Engine
from mousesim.engine.streams import stream
from mousesim.fitting import held_out, likeness, twins
from mousesim.fitting.fitter import parameter_row
from mousesim.fitting.held_out import Results
from mousesim.fitting.likelihood import Exact, Likelihood
from mousesim.fitting.maximising import Optimum, Prior, Search, log_likelihood
from mousesim.fitting.subjects import SESSION, Subject
from mousesim.support.errors import InputError, SimulationError

MIN_TRIALS, MIN_EACH, MIN_BORROWING = 50, 5, 10
"""The answered trials that a fit needs: in all, for each parameter, and with a prior."""

NO_EFFECT = "it changes no prediction, at the other parameters' fitted values"

_STARTS = 6
_SHORT = 3000  # with fewer trials there are more optima, and a start costs little
_TWIN_TRIALS, _FEWEST_TWINS = 40_000, 3
_EXAMPLE = 600  # trials
_LEAST = 1e-13  # the softmax gives no action less


class Unfitted(Exception):
    """With the reason."""


def chances(odds: np.ndarray) -> np.ndarray:
    return np.asarray(special.expit(odds).clip(_LEAST, 1 - _LEAST))


@dataclass
class ExactFitter:
    """`priors` has one for each of the subject's splits and one for all its trials, or is empty."""

    exact: Exact
    subject: Subject
    engine: Engine
    effort: float
    priors: Sequence[Prior] = ()

    def optimum(
        self, subject: Subject, prior: Prior | None, given: list[np.ndarray], thorough: bool = True
    ) -> tuple[Likelihood, Optimum]:
        choices, size = (
            subject.choices[subject.answered],
            len(self.exact.free) * len(subject.levels),
        )
        needed = MIN_BORROWING if prior else max(MIN_TRIALS, MIN_EACH * size)
        if len(choices) < needed:
            raise Unfitted(f"it has {len(choices)} answered trials, and this fit needs {needed}")
        if (choices == choices[0]).all():
            side = "right" if choices[0] == 1 else "left"
            raise Unfitted(f"it never switches, and always going {side} tells no parameter")
        likelihood = Likelihood(self.exact, subject, self.engine)
        start = np.tile(self.exact.start, len(subject.levels))
        starts = max(round(self.effort * _STARTS * (1 + (len(choices) < _SHORT))), 1) * thorough
        rng = stream(self.exact.model.spec.seed, "starts")
        best = Search(likelihood, prior or Prior()).best([*given, start], starts, rng)
        fault = likelihood.fault(likelihood.values((best.point if best else start)[None])[0])
        if fault or not best:
            raise Unfitted(fault or "its logits have no finite slopes")
        return likelihood, best

    def _held_out(self, found: list[np.ndarray], notes: list[str]) -> np.ndarray:
        """The chance of going right on each trial, from the split that holds it out."""
        predicted, whole = np.full(len(self.subject.trials), np.nan), None
        for i, split in enumerate(self.subject.splits):
            try:
                point = self.optimum(split.fitted, self.priors[i] if self.priors else None, [])[
                    1
                ].point
            except Unfitted as reason:
                notes.append(f"no score, since in the sessions that are not held out {reason}")
                return predicted * np.nan
            whole = whole or Likelihood(self.exact, self.subject, self.engine)
            if fault := whole.fault(whole.values(point[None])[0]):
                raise Unfitted(fault)
            predicted[split.held_out] = chances(whole.odds(point[None])[0][split.held_out])
            found.append(point)
        return predicted

    def _estimate(self, subject: Subject, given: list[np.ndarray]) -> tuple[Any, ...]:
        """Its parameters as rows and as levels × values, its log odds, and its latents."""
        prior, model = self.priors[-1] if self.priors else None, self.exact.model
        likelihood, best = self.optimum(subject, prior, given)
        ends = Search(likelihood, prior or Prior()).intervals(best)
        point = np.where(
            np.isnan(ends[:, 0]), np.tile(self.exact.start, likelihood.levels), best.point
        )
        if np.isnan(ends).sum() > 2:  # two that are idle may each hide the other
            point = best.point
        values, rows = likelihood.values(point[None])[0], []
        for i, (level, j) in enumerate(np.ndindex(values.shape)):
            idle = NO_EFFECT * bool(np.isnan(ends[i, 0]))
            row = parameter_row(
                model.names[j], self.exact.bounds[j], point[i], ends[i, 0], ends[i, 1], idle
            )
            rows.append(row | ({"level": subject.levels[level]} if subject.by else {}))
        return rows, values, *likelihood.read(values)

    def fit(self, baselines: Callable[[], pd.DataFrame], example: bool) -> Results:
        subject, found = self.subject, list[np.ndarray]()
        results = Results.begun(subject)
        notes, parts = results.summary["notes"], []
        try:
            predicted = self._held_out(found, notes)
        except Unfitted as reason:
            return results.refused(str(reason))
        for unit in subject.units():
            try:
                parts.append((unit, *self._estimate(unit, found)))
            except Unfitted as reason:
                if subject.by != SESSION:
                    return results.refused(str(reason))
                notes.append(f"session {unit.levels[0]} is not fitted: {reason}")
        if not parts:
            return results.refused("none of its sessions could be")
        if not subject.splits:
            notes.append("no score, since no session is left to hold out")
        elif not np.isnan(predicted).all():
            results.score(subject, self.exact.model.name, predicted, baselines(), error=0.0)
        units, rows, values, odds, latents = zip(*parts, strict=True)
        results.summary["parameters"] = [row for own in rows for row in own]
        whole, odds = Subject.joined(units), np.concatenate(odds)
        self._describe(results, whole, np.concatenate(values), odds, pd.concat(latents), example)
        return results

    def score(self, example: bool) -> Results:
        """At the scenario's own values."""
        subject, values = self.subject, np.zeros((1, 0))
        results, likelihood = Results.begun(subject), Likelihood(self.exact, subject, self.engine)
        if fault := likelihood.fault(values):
            return results.refused(fault, "scored")
        odds, latents = likelihood.read(values)
        results.score(subject, self.exact.model.name, chances(odds), None, error=0.0)
        results.summary["parameters"] = []
        self._describe(results, subject, values, odds, latents, example)
        return results

    def _describe(
        self,
        results: Results,
        subject: Subject,
        values: np.ndarray,
        odds: np.ndarray,
        latents: pd.DataFrame,
        example: bool,
    ) -> None:
        summary, keys = results.summary, subject.trials[["session", "trial"]]
        trials, size = int(subject.answered.sum()), values.size
        total = float(log_likelihood(odds, subject.signs))
        summary["likelihood"] = [
            {"log_likelihood": total, "parameters": size, "trials": trials}
            | {"aic": 2 * (size - total), "bic": size * np.log(max(trials, 1)) - 2 * total}
        ]
        results.latents = pd.concat([own.reset_index(drop=True) for own in (keys, latents)], axis=1)
        results.latents.insert(0, "mouse", subject.name)
        if example:
            table = subject.trials[[*keys, *subject.task.columns]]
            table = table.assign(**{held_out.PREDICTED: chances(odds)})
            middle = table.session == table.session.iloc[len(table) // 2]
            summary["example"] = table[middle][:_EXAMPLE].to_dict("records")
        count = int(np.clip(_TWIN_TRIALS // len(odds), _FEWEST_TWINS, twins.TWINS_SHOWN))
        try:
            lives = likeness.lives(self.exact, subject, values, self.engine, count)
            summary |= likeness.beside(subject, lives, profiles=True)
        except (InputError, SimulationError) as error:
            summary["notes"].append(f"it has no twins: {error}")
