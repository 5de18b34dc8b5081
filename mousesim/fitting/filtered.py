"""Fits one mouse that has hidden noise: it searches on a stand-in, and scores by a filter."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mousesim.engine.driver import Engine
from mousesim.fitting import learning
from mousesim.fitting.filtering import Filter
from mousesim.fitting.fitter import Estimate, Fitter, Reading, Unfitted
from mousesim.fitting.held_out import Forecast
from mousesim.fitting.hierarchy import BROAD
from mousesim.fitting.learned import Bias, Learned
from mousesim.fitting.maximising import Optimum, Prior, Search
from mousesim.fitting.no_effect import NO_TIMES, Probe
from mousesim.fitting.simulator import Simulator
from mousesim.fitting.stand_in import StandIn
from mousesim.fitting.subjects import MIN_TRIALS, Subject
from mousesim.fitting.variables import Variable, changed_by
from mousesim.support.chance import stream

TOLERATED = 0.01, 0.1
"""What the stand-in may lose against the filter, in bits a trial: of choices, and of times."""

ERROR = 0.001
"""A filter is run again until the Monte Carlo error of its score is at most this, in bits."""

STEADY = 0.004
"""Particles are added until filters differ by no more, in bits. A score loses about a quarter."""

_STARTS = 2  # beside the scenario's values
_MARGIN = 0.9  # of that error, since it is judged on the fitted sessions
_MOST = 16  # runs of a filter, or times the usual particles
_TWIN_TRIALS, _TWINS = 32_000, (2, 40)  # to find the stand-in's bias
_DOUBT = 0.5  # the share of that bias which is taken as its own error
_UNAIDED = 6  # more runs, where the stand-in is of less help
_MANY = 0.02  # of the trials, which then get a note as well as a count
_SHOWN = 3  # trials, in a note


@dataclass
class FilteredFitter(Fitter):
    """Without `refit`, a mouse keeps the estimate from the sessions that were not held out."""

    least = MIN_TRIALS

    stand_in: StandIn
    refit: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.gaps: list[list[float]] = []
        self.refined, self.sound, self.more = False, True, 1
        self.bias: Bias | None = None
        self.last: Filter | None = None
        self.unexplained: list[tuple[int, int]] = []

    def _learned(self, subject: Subject) -> Learned:
        return Learned(self.model, self.stand_in, subject, self.engine)

    def search(
        self, subject: Subject, prior: Prior | None, given: list[np.ndarray], thorough: bool
    ) -> Estimate:
        learned, seed = self._learned(subject), self.model.spec.fit.seed
        search, layout = Search(learned, learned.layout.prior(prior or BROAD)), learned.layout
        starts, rng = 0 if given else max(round(_STARTS * self.effort), 1), stream(seed, "starts")
        with learning.one_thread():
            learned.centre((given or [layout.start])[0])
            best = search.best(given[:1] or [layout.start], starts, rng, layout.parameters)
            if not best:
                raise Unfitted("its components fail on these trials, wherever the search begins")
            if self.model.wandering and not given:
                learned.centre(best.point)
                best = search.climb(best.point) or best
            if not (bias := self.bias if given and len(subject.levels) == 1 else None):
                held = search.pinned(best.point, (best.point <= 0) | (best.point >= 1))
                twins = int(np.clip(self.effort * _TWIN_TRIALS / learned.shown.sum(), *_TWINS))
                bias = learned.bias(layout.snapped(best.point), held.precision, twins, seed)
                self.bias = bias if thorough else None
            corrected, whole = best.point - bias.shift, self.model.whole[layout.parameters]
            if whole.any():  # the others follow those to their nearest whole numbers
                point = np.where(whole, layout.snapped(corrected) + bias.shift, best.point)
                best = search.pinned(point.clip(0, 1), whole).climb(point.clip(0, 1)) or best
        point = layout.snapped(best.point - bias.shift)
        doubt = (_DOUBT * bias.shift) ** 2 + (point - corrected.clip(0, 1)) ** 2
        widening = 1 + learned.fitted.sum() / bias.trials
        return Estimate(subject, layout, search, replace(best, point=point), widening, doubt)

    def evidence(self, estimate: Estimate) -> Optimum:
        """The search's own overstates it, as it weighs times and holds the levels' means."""
        best = estimate.best
        variance: Any = estimate.search.model.scatter(best.point)[0]
        worth = best.information @ np.linalg.pinv(estimate.widening * variance, hermitian=True)
        return replace(best, gradient=worth @ best.gradient, information=worth @ best.information)

    def _agrees(self, found: Filter, rows: np.ndarray) -> tuple[bool, list[float]]:
        rows = rows & found.learned.counted
        timed = self.model.timed and self.subject.has_times
        gaps = [found.disagreement(head, rows) for head in range(1 + timed)]
        agrees = all(
            gap - 2 * error <= most for (gap, error), most in zip(gaps, TOLERATED, strict=False)
        )
        return agrees, [max(gap, 0.0) for gap, _ in gaps] + [np.nan] * (not timed)

    def _filter(self, whole: Subject, point: np.ndarray, rows: np.ndarray) -> Filter:
        """With as many more particles as these trials show that it needs."""
        found = Filter(self._learned(whole), point, self.more * self.effort).run()
        excess = found.unsteadiness(rows) * min(self.effort, 1) / STEADY
        if excess > 1 and self.more < _MOST:
            self.more = min(self.more * 2 ** math.ceil(math.log2(excess)), _MOST)
            return self._filter(whole, point, rows)
        return found

    def _checked(self, subject: Subject, prior: Prior | None) -> tuple[Any, Filter]:
        """An estimate, if any parameter is free, and a filter to check it on the fitted trials."""
        estimate, point, rows = None, np.zeros(0), ~subject.held_out
        for again in (False, True):
            if self.model.free:
                estimate = self.estimate(subject, prior, [point] * again)
                point = estimate.layout.carried(estimate.best.point)
            self.last = found = self._filter(subject, point, rows)
            agrees, gaps = self._agrees(found, rows)
            if agrees or again:
                break
            near, self.refined, self.bias = point[found.learned.layout.index], True, None
            conditions = subject.trials.drop(columns="level")
            shared = self.model, conditions, near, self.engine, self.effort
            self.stand_in = learning.refined(self.stand_in, *shared)
        self.gaps.append(gaps)
        self.sound &= agrees
        return estimate, found.run(0 if agrees else _UNAIDED)

    def forecast(self, split: Subject, prior: Prior | None) -> tuple[Estimate, Forecast]:
        """The number of runs goes by the fitted sessions, so that it too owes nothing to others."""
        estimate, found = self._checked(split, prior)
        known, wanted = (
            (split.columns["counted"] & own).sum() for own in (~split.held_out, split.held_out)
        )
        allowed = (_MARGIN * ERROR / min(self.effort, 1)) ** 2 * known * wanted
        while len(found.runs) < (most := max(_MOST // self.more, 2)):
            if (excess := found.forecast(~split.held_out, timed=False).variances[0] / allowed) <= 1:
                break
            found.run(2 * math.ceil(min(len(found.runs) * excess, most) / 2) - len(found.runs))
        return estimate, found.forecast(split.held_out)

    def given(self) -> tuple[Forecast, Reading]:
        found = self._checked(self.subject, None)[1].run()
        forecast = found.forecast(np.ones(len(self.subject.trials), bool))
        return forecast, self._reading(found)._replace(rightward=forecast.rightward)

    def final(self, unit: Subject, prior: Prior | None, earlier: list[Estimate]) -> Estimate:
        if not earlier:
            return self._checked(unit, prior)[0]
        if len(earlier) == 1 and not self.refit:
            return earlier[0]
        return super().final(unit, prior, earlier)

    def _reading(self, found: Filter) -> Reading:
        keys = found.learned.subject.trials[["session", "trial"]][found.unexplained]
        self.unexplained += keys.itertuples(index=False, name=None)
        return Reading(found.latents(), None)

    def read(self, estimate: Estimate, unit: Subject, point: np.ndarray) -> Reading:
        point, found = estimate.layout.carried(point), self.last
        if not (found and np.array_equal(found.point, point)):
            found = Filter(self._learned(unit), point, 2 * self.more * self.effort)
            found.run(1, predicting=False)
        return self._reading(found)

    def changes(self, unit: Subject, values: np.ndarray) -> dict[Variable, Any]:
        habits = self.stand_in.survey.habits
        twin = Simulator(self.model, habits, unit.trials, Engine("python"), values[0])
        return changed_by(twin.twin, lambda: twin.follow(values, twin.real))

    def idle(self, estimate: Estimate, ends: np.ndarray) -> list[str]:
        learned: Any = estimate.search.model
        timed, layout = len(learned.weights) > 1, estimate.layout
        probe = Probe(self.model, self.stand_in.survey.habits, estimate.subject, self.engine, timed)
        reasons = probe.reasons(estimate.best.point[layout.index[0]])
        for name, reason in zip(self.model.names, reasons, strict=True):
            if reason not in ("", NO_TIMES):  # that has its note
                self.results.note(f"{name} has no effect, and so no estimate: {reason}")
        return [reasons[j] for j in layout.parameters]

    def finish(self, whole: Subject, values: np.ndarray) -> None:
        results, (choices, times) = self.results, np.max(self.gaps, 0).tolist()
        untimed = int((whole.answered & ~(whole.times > 0)).sum()) * self.model.timed
        check = {
            "sound": self.sound,
            "refined": self.refined,
            "choice_gap": choices,
            "time_gap": times,
        }
        results.summary["check"] = [
            check | {"untimed": untimed, "unexplained": len(self.unexplained)}
        ]
        for row in results.summary.get("scores", ()):
            row["sound"] = self.sound or row["model"] != self.model.name
        if self.model.trains_each:
            results.trained = self.model.ancestor(self.engine, values[0])
        if self.model.timed and not whole.has_times:
            done = "scored on" if self.model.given else "fitted to"
            results.note(f"{done} choices alone, for lack of response times")
        elif untimed > _MANY * whole.answered.sum():
            results.note(f"{untimed:,} trials have no response time, and count by their choice")
        if not self.sound:
            results.note(
                "its numbers are not sound: even after more simulations, the stand-in is "
                f"{choices:.3f} bits a choice"
                + f" and {times:.3f} bits a time" * (times == times)
                + " from the filter. Try a larger --effort, or narrower bounds"
            )
        if len(self.unexplained) > _MANY * len(whole.trials):
            first = "; ".join(f"session {s}, trial {t}" for s, t in self.unexplained[:_SHOWN])
            results.note(
                f"no particle could explain {len(self.unexplained):,} trials ({first} ...)"
            )
