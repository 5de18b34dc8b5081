"""The exact likelihood of a model that makes one decision a trial, and has no hidden noise."""

import contextlib
import itertools
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from mousesim.components import inspection
from mousesim.components.faults import describe_exception, is_generator
from mousesim.components.policy import NetworkPolicy, SoftmaxPolicy
from mousesim.engine.compiled import until_settled
from mousesim.engine.driver import Engine
from mousesim.engine.imposing import Imposed, Passes
from mousesim.engine.snapshots import Snapshot
from mousesim.engine.transfer import Taps, paste_taps
from mousesim.fitting import birth, variables
from mousesim.fitting.model import Model
from mousesim.fitting.points import Layout
from mousesim.fitting.subjects import Subject
from mousesim.fitting.twins import real_trials, replayed
from mousesim.importing.replay import script
from mousesim.simulation import assembly
from mousesim.simulation.lone import LoneMouse
from mousesim.support.chance import stream
from mousesim.support.errors import InputError

NOISY = "its choices depend on random numbers that its components draw"

_ROOM = 2_000_000  # log odds that are held at once
_NOISE_TRIALS, _NOISE_LIVES = 400_000, (10, 100)  # at each point; the fewest and most lives
_SURE = 700.0  # log odds past this are cut, so that one sure miss leaves a slope elsewhere


def log_likelihood(odds: np.ndarray, signs: np.ndarray) -> float:
    """`signs` are the choices, or 0 where one does not count. NaN counts as impossible."""
    toward = odds.clip(-_SURE, _SURE) * signs
    total = (np.minimum(toward, 0) - np.log1p(np.exp(-np.abs(toward)))) @ np.abs(signs)
    return -np.inf if np.isnan(total) else float(total)


class Exact:
    """What a model's likelihood needs that is the same for every mouse."""

    def __init__(self, model: Model) -> None:
        for name, bounds in zip(model.names, model.free.values(), strict=True):
            if bounds.whole:
                raise InputError(
                    f"{name} is a whole number; rank a scenario for each of its values"
                )
        if model.scenario([model.group]).interventions:
            raise InputError(
                "an exact fit does not follow a scenario's interventions. Remove them, and pass "
                "--by intervention for parameters under each"
            )
        self.model, self.start, self.derived = model, model.start(), birth.derived(model)

    @staticmethod
    def obstacle(model: Model) -> str | None:
        """Why its likelihood cannot be exact, as far as its classes show."""
        policy: Any = model.group.mouse.policy.cls
        if not model.decides:
            return f"{model.task.__name__} has no impose, for a trial of one decision"
        if not issubclass(policy, SoftmaxPolicy) or policy.act is not SoftmaxPolicy.act:
            return f"{policy.__name__} does not leave its choice to SoftmaxPolicy.act"
        if model.earlier and not model.shared:
            return "it learns by chance in earlier phases; fit.shared_training gives all one past"
        if any(m.by_session for _, own in model.group.recipes() for m in own.marks.values()):
            return "its values change by session"
        one_tick = assembly.max_ticks(LoneMouse(model.scenario([model.group])).task) == 1
        return None if one_tick else "its trials have several ticks"

    def born(self, values: Any, engine: Engine, number: int = 1) -> LoneMouse:
        spec = self.model.scenario([self.model.at_values(values)])
        return self.model.born(LoneMouse, spec, engine, number)


def _may_use_global_generators(mouse: LoneMouse) -> bool:
    parts = mouse.parts().values()
    for function in (f for part in parts for f in inspection.functions(type(part))):
        for use in inspection.uses(function):
            if "rand" in use.name or is_generator(getattr(use.value, "__self__", None)):
                return True
        if {"rvs", "sample"} & inspection.names(function):  # SciPy's, and torch's
            return True
    return False


def _reads_probabilities(mouse: LoneMouse) -> bool:
    """Whether any code but the softmax's own mentions them."""
    ours = SoftmaxPolicy.__mro__
    classes = {type(part) for part in mouse.parts().values()}
    bases = {base for cls in classes for base in cls.__mro__ if base not in ours}
    methods = [method for base in bases for method in inspection.methods(base).values()]
    helpers = [function for cls in classes for function in inspection.functions(cls)]
    return any("probabilities" in inspection.names(f) for f in (*methods, *helpers))


class Odds(ABC):
    """A `Surface`, from the log odds of the choices that are fitted.

    `signs` are those choices, and `starts` are the places of each session's first.
    """

    tolerance, secants, _last = 1e-5, 0, (b"", np.zeros(0))
    size: int
    step: float
    signs: np.ndarray
    starts: np.ndarray
    slopes_of: Any  # as `points.differences`

    @abstractmethod
    def odds(self, points: np.ndarray) -> np.ndarray:
        """Points × those choices."""

    def _odds_at(self, point: np.ndarray) -> np.ndarray:
        if self._last[0] != point.tobytes():
            self._last = point.tobytes(), self.odds(point[None])[0].clip(-_SURE, _SURE)
        return self._last[1]

    def value(self, point: np.ndarray) -> float:
        return log_likelihood(self._odds_at(point), self.signs)

    def _slopes(self, point: np.ndarray) -> tuple[np.ndarray, Any, Any]:
        """Those of the log odds; and each trial's residual and its variance."""
        odds = self._odds_at(point)
        slopes = self.slopes_of(
            lambda points: self.odds(points).clip(-_SURE, _SURE) - odds, point, self.step
        )
        other = 1 / (1 + np.exp(odds * self.signs))
        return slopes, other * self.signs, other * (1 - other)

    def slopes(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slopes, residuals, variances = self._slopes(point)
        return slopes @ residuals, (slopes * variances) @ slopes.T

    def scatter(self, point: np.ndarray) -> tuple[None, np.ndarray]:
        slopes, residuals, _ = self._slopes(point)
        return None, np.add.reduceat(slopes * residuals, self.starts, axis=1)


class Likelihood(Odds):
    """Of one mouse's fitted trials, given all of its life before each."""

    def __init__(self, exact: Exact, subject: Subject, engine: Engine) -> None:
        self.exact, self.subject, self.engine = exact, subject, engine
        self.rows = np.flatnonzero(subject.fitted)
        self.layout = Layout(exact.model, subject, self.rows)
        self.size, self.slopes_of = self.layout.size, self.layout.slopes
        self.signs = subject.signs[self.rows]
        self.starts = np.unique(subject.columns["session"][self.rows], return_index=True)[1]
        self.born_with = exact.model.spread(exact.start)
        mouse = exact.born(self.born_with, engine)
        self.step = 1e-3 if isinstance(mouse.policy, NetworkPolicy) else 1e-6  # it has float32
        self.table = real_trials(mouse, subject.trials, subject.task.columns)
        self.script = script(mouse.task, subject.trials)
        self.normalised = int(_reads_probabilities(mouse))
        self.written = exact.derived.variables if exact.derived.can_be_written else []
        self._take(mouse)

    def _take(self, mouse: LoneMouse) -> None:
        """Prepare this newborn mouse to go through the trials."""
        model, subject, rows = self.exact.model, self.subject, len(self.subject.trials)
        one = np.ones(1, int)
        mouse.streams.aim(model.spec.seed, "likelihood")
        rig = mouse.batch(model.phase, one, one, 0, {})[0].rig
        rig.forced, rig.choices, rig.amounts = self.script
        self.mouse, self.variables = mouse, variables.state(mouse)
        targets = variables.targets(mouse, [*model.variables, *self.written])
        passes = int(np.clip(_ROOM // rows, 1, self.size + 1))
        starts = np.array([0, *itertools.accumulate(count for _, _, count in targets)])
        levels = np.array(subject.columns["level"], np.int64)
        first = np.zeros(rows, bool)
        first[subject.starts] = True
        self.root = Imposed(
            **self.table,
            **replayed(mouse),
            rig=rig,
            snapshot=Snapshot.of([], whole=[*mouse.parts().values(), rig.outcome]),
            targets=targets,
            starts=starts,
            free=len(model.free),
            values=np.zeros((passes, len(subject.levels), starts[-1])),
            levels=levels,
            first=first,
            edges=np.append(np.flatnonzero(first | (np.diff(levels, prepend=-1) != 0)), rows),
            odds=np.zeros((passes, rows)),
            normalised=self.normalised,
            before=Taps(tap for name, tap in self.variables.items() if not variables.is_late(name)),
            after=Taps(tap for name, tap in self.variables.items() if variables.is_late(name)),
            latents=np.zeros(rows * sum(count for _, _, count in self.variables.values())),
            control=np.zeros(3, np.int64),
        )
        self.passes = Passes(self.root, self.root.snapshot, self.engine)
        self.at_birth = variables.flat(mouse, self.written)

    def _enter(self, place: int, values: np.ndarray) -> None:
        """Give a pass these values, of levels × parameters, and what `setup` makes from them."""
        derived, first = self.exact.derived, values[self.root.levels[0]]
        if (first != self.born_with)[derived.parameters].any():
            mouse, self.born_with = self.exact.born(first, self.engine), first
            if derived.can_be_written:
                birth.reserve(mouse)
                self.at_birth = variables.flat(mouse, self.written)
            else:
                self._take(mouse)
        self.root.values[place, :, : len(first)] = values
        self.root.values[place, :, len(first) :] = self.at_birth

    def _run(self, values: np.ndarray, reading: bool = False, seed: int = 0, **how: bool) -> Any:
        """Passes × trials of log odds, at `values` of passes × levels × parameters."""
        if self.exact.derived.parameters:
            for place, own in enumerate(values):
                self._enter(place, own)
        else:
            self.root.values[: len(values)] = values
        until_settled(lambda: self.passes.run(len(values), reading, seed, **how))
        return self.root.odds[: len(values)]

    def odds(self, points: np.ndarray) -> np.ndarray:
        """Points × fitted trials: the log odds of going right, or NaN where a component raised."""
        room = len(self.root.odds) if self.exact.derived.can_be_written else 1
        if len(points) > room:
            parts = [self.odds(points[i : i + room]) for i in range(0, len(points), room)]
            return np.concatenate(parts)
        try:
            return np.asarray(self._run(self.layout.values(points)).take(self.rows, axis=1))
        except Exception:  # `fault` tells the user, if the search cannot step around it
            return np.full((len(points), len(self.rows)), np.nan)

    def everywhere(self, values: np.ndarray, seed: int = 0) -> np.ndarray:
        """The log odds on every trial, at values of levels × parameters."""
        return np.array(self._run(values[None], seed=seed)[0])

    def changes(self, values: np.ndarray) -> dict[variables.Variable, Any]:
        """What these trials do to a twin's state. It runs in Python, and spends this object."""
        self._enter(0, values)
        for i in range(len(self.root.targets)):
            paste_taps(self.root.targets, i, self.root.values[0, 0], self.root.starts[i])
        with np.errstate(all="ignore"):
            return variables.changed_by(self.mouse, lambda: self.root.follow(0))

    def is_noisy(self) -> bool:
        """Whether a random draw can reach a choice.

        The generators count their draws. If there are any, the mouse lives many times, since a
        draw may seldom matter. Mice that drew differently at birth are compared too.
        """
        model, points = self.exact.model, stream("noise").random((2, self.size))
        lives = int(np.clip(_NOISE_TRIALS // len(self.subject.trials), *_NOISE_LIVES))
        others = sorted(set(birth.drawn(model).values()))
        for values in self.layout.values(np.vstack([self.layout.start, points])):
            with contextlib.suppress(Exception):  # `fault` tells the user, if it matters
                usual = self.everywhere(values).tobytes()
                drew = self.mouse.streams.have_drawn() or _may_use_global_generators(self.mouse)
                seeds = range(1, lives if drew else 2)
                if any(self.everywhere(values, seed).tobytes() != usual for seed in seeds):
                    return True
                for number in others:
                    other = Likelihood(self.exact, self.subject, self.engine)
                    other.born_with = values[self.root.levels[0]]
                    other._take(self.exact.born(other.born_with, self.engine, number))
                    if other.everywhere(values).tobytes() != usual:
                        return True
        return False

    def _at(self, row: int) -> str:
        session, trial = (self.subject.columns[name][row] for name in ("session", "trial"))
        return f"session {session}, trial {trial}"

    def fault(self, values: np.ndarray) -> str | None:
        """What is wrong at these values, of levels × parameters, if anything."""
        try:
            odds, again = self.everywhere(values), self.everywhere(values, seed=1)
        except Exception:
            try:
                odds = again = self._run(values[None], True, explained=True)[0]
            except InputError as error:  # from setup
                return str(error)
            except Exception as error:
                return f"at {self._at(self.passes.row)}: {describe_exception(error)}"
        if np.isnan(odds).any():
            return f"its logits are NaN, first at {self._at(int(np.argmax(np.isnan(odds))))}"
        never = self.subject.answered & (odds == np.copysign(np.inf, -self.subject.signs))
        if never.any():
            return (
                f"it gives the real choice at {self._at(int(np.argmax(never)))} no chance at all. "
                "Keep its logits finite, as a lapse does"
            )
        return None if np.array_equal(odds, again) else NOISY

    def read(self, values: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
        """The log odds and the latents on each trial, at values of levels × parameters."""
        odds = self._run(values[None], reading=True)[0].copy()
        latents = self.root.latents.reshape(len(odds), -1)
        return odds, pd.DataFrame(latents, columns=variables.columns(self.variables), copy=True)
