"""The exact likelihood of a model that makes one decision a trial, and has no hidden noise."""

import itertools
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from mousesim.components import inspection
from mousesim.components.faults import describe_exception
from mousesim.components.policy import NetworkPolicy, SoftmaxPolicy
from mousesim.engine.compiled import until_settled
from mousesim.engine.driver import Engine
from mousesim.engine.imposing import Imposed, Passes
from mousesim.engine.snapshots import Snapshot
from mousesim.engine.transfer import Taps, Targets, copy_taps
from mousesim.fitting import variables
from mousesim.fitting.model import Model
from mousesim.fitting.points import Layout
from mousesim.fitting.subjects import Subject
from mousesim.fitting.twins import replayed
from mousesim.simulation import assembly
from mousesim.simulation.lone import LoneMouse
from mousesim.support.errors import InputError

NOISY = "its choices depend on random numbers that its components draw"

_ROOM = 2_000_000  # log odds that are held at once
_SURE = 700.0  # log odds past this are cut, so that one sure miss leaves a slope elsewhere


def log_likelihood(odds: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Along the last axis. `signs` are the choices, or 0. NaN counts as impossible."""
    toward = odds.clip(-_SURE, _SURE) * signs
    total = (np.minimum(toward, 0) - np.log1p(np.exp(-np.abs(toward)))) @ np.abs(signs)
    return np.asarray(np.where(np.isnan(total), -np.inf, total))


class Exact:
    """What a model's likelihood needs that is the same for every mouse."""

    def __init__(self, model: Model) -> None:
        self.model, self.free = model, model.variables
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
        self.start = model.start()
        usual, self.derived = self._numbers_at(self.start), list[variables.Variable]()
        for i, name in enumerate(model.names):
            moved = (
                self.start + (np.arange(len(self.start)) == i) * (self.start[i] < 0.5 or -1) / 100
            )
            for variable, value in self._numbers_at(moved).items():
                if value.shape != usual[variable].shape:
                    raise InputError(
                        f"{name} sets the size of {'.'.join(variable)}, and cannot be free"
                    )
                same = np.array_equal(value, usual[variable], equal_nan=True)
                self.derived += [variable] * (
                    not same and variable not in (*self.free, *self.derived)
                )
        mouse = self.born(model.spread(self.start), Engine())
        for variable in self.derived:
            if not isinstance(
                held := getattr(*mouse.locate(variable)), int | float | np.number | np.ndarray
            ):
                raise InputError(
                    f"{'.'.join(variable)} is a {type(held).__name__} that setup makes from a free "
                    "parameter, and a fit cannot follow that. Make it in start_session, or make "
                    "it an array"
                )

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

    def born(self, values: Any, engine: Engine) -> LoneMouse:
        return self.model.born(
            LoneMouse, self.model.scenario([self.model.at_values(values)]), engine
        )

    def _numbers_at(self, point: np.ndarray) -> dict[variables.Variable, np.ndarray]:
        return variables.numbers(self.born(self.model.spread(point), Engine()))

    def targets(self, mouse: LoneMouse) -> Targets:
        places = [mouse.locate(variable) for variable in (*self.free, *self.derived)]
        return Targets((*place, np.size(getattr(*place))) for place in places)


def _reads_probabilities(mouse: LoneMouse) -> bool:
    """Whether any code but the softmax's own mentions them."""
    ours = SoftmaxPolicy.__mro__
    classes = {type(part) for part in mouse.parts().values()}
    bases = {base for cls in classes for base in cls.__mro__ if base not in ours}
    methods = [method for base in bases for method in inspection.methods(base).values()]
    helpers = [function for cls in classes for function in inspection.functions(cls)]
    return any("probabilities" in inspection.names(f) for f in (*methods, *helpers))


class Odds(ABC):
    """A `Surface`, from the log odds of each choice. `starts` are the sessions' first rows."""

    tolerance, secants, _last = 1e-5, 0, (b"", np.zeros(0))
    size: int
    step: float
    signs: np.ndarray
    starts: np.ndarray
    slopes_of: Any  # as `points.differences`

    @abstractmethod
    def odds(self, points: np.ndarray) -> np.ndarray:
        """Points × trials."""

    def _odds_at(self, point: np.ndarray) -> np.ndarray:
        if self._last[0] != point.tobytes():
            self._last = point.tobytes(), self.odds(point[None])[0].clip(-_SURE, _SURE)
        return self._last[1]

    def value(self, point: np.ndarray) -> float:
        return float(log_likelihood(self._odds_at(point), self.signs))

    def _slopes(self, point: np.ndarray) -> tuple[np.ndarray, Any, Any]:
        """Those of the log odds; and each trial's residual and its variance."""
        odds = self._odds_at(point)
        slopes = self.slopes_of(
            lambda points: self.odds(points).clip(-_SURE, _SURE) - odds, point, self.step
        )
        other = 1 / (1 + np.exp(odds * self.signs))
        return slopes, other * self.signs, other * (1 - other) * np.abs(self.signs)

    def slopes(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slopes, residuals, variances = self._slopes(point)
        return slopes @ residuals, (slopes * variances) @ slopes.T

    def scatter(self, point: np.ndarray) -> tuple[None, np.ndarray]:
        slopes, residuals, _ = self._slopes(point)
        return None, np.add.reduceat(slopes * residuals, self.starts, axis=1)


class Likelihood(Odds):
    """Of one mouse's trials."""

    def __init__(self, exact: Exact, subject: Subject, engine: Engine) -> None:
        self.exact, self.subject, self.engine = exact, subject, engine
        self.layout = Layout(exact.model, subject)
        self.size, self.slopes_of = self.layout.size, self.layout.slopes
        self.signs, self.starts = subject.signs, subject.starts
        mouse, rows = exact.born(exact.model.spread(exact.start), engine), len(self.signs)
        self.step = 1e-3 if isinstance(mouse.policy, NetworkPolicy) else 1e-6  # it has float32
        one = np.ones(1, int)
        mouse.streams.aim(exact.model.spec.seed, "likelihood")
        rig = mouse.batch(exact.model.phase, one, one, 0, {})[0].rig
        self.variables = variables.state(mouse)
        targets, passes = exact.targets(mouse), int(np.clip(_ROOM // rows, 1, self.size + 1))
        starts = np.array([0, *itertools.accumulate(count for _, _, count in targets)])
        self.root = Imposed(
            **replayed(mouse, subject.trials, subject.task.columns),
            rig=rig,
            snapshot=Snapshot.of([], whole=[*mouse.parts().values(), rig.outcome]),
            targets=targets,
            starts=starts,
            free=len(exact.free),
            values=np.zeros((passes, len(subject.levels), starts[-1])),
            levels=(levels := np.array(subject.columns["level"], np.int64)),
            first=np.isin(np.arange(rows), subject.starts),
            edges=np.union1d(
                subject.starts, np.flatnonzero(np.diff(levels, prepend=-1, append=-1))
            ),
            odds=np.zeros((passes, rows)),
            normalised=int(_reads_probabilities(mouse)),
            before=Taps(tap for name, tap in self.variables.items() if not variables.is_late(name)),
            after=Taps(tap for name, tap in self.variables.items() if variables.is_late(name)),
            latents=np.zeros(rows * sum(count for _, _, count in self.variables.values())),
            control=np.zeros(3, np.int64),
        )
        self.passes = Passes(self.root, self.root.snapshot, engine)

    def _run(self, values: np.ndarray, reading: bool = False, seed: int = 0, **how: bool) -> Any:
        """`values` are passes × levels × parameters."""
        table, free = self.root.values, len(self.exact.free)
        table[: len(values), :, :free] = values
        for i, own in enumerate(values) if self.exact.derived else ():
            level = self.root.levels[0]
            targets = self.exact.targets(self.exact.born(own[level], self.engine))
            copy_taps(targets, 0, len(targets), table[i, level], 0)
        until_settled(lambda: self.passes.run(len(values), reading, seed, **how))
        return self.root.odds[: len(values)]

    def odds(self, points: np.ndarray) -> np.ndarray:
        """Points × trials: the log odds of going right, or NaN where a component raised.

        The next call may overwrite them.
        """
        if len(points) > (room := len(self.root.odds)):
            parts = (self.odds(points[i : i + room]).copy() for i in range(0, len(points), room))
            return np.concatenate(list(parts))
        try:
            return np.asarray(self._run(self.layout.values(points)))
        except Exception:  # `fault` tells the user, if the search cannot step around it
            return np.full((len(points), len(self.signs)), np.nan)

    def _at(self, row: int) -> str:
        session, trial = (self.subject.columns[name][row] for name in ("session", "trial"))
        return f"session {session}, trial {trial}"

    def fault(self, values: np.ndarray) -> str | None:
        """What is wrong at these values, of levels × parameters, if anything."""
        try:
            odds = self._run(values[None]).copy()[0]
            again = self._run(values[None], seed=1)[0]
        except Exception:
            try:
                odds = again = self._run(values[None], True, explained=True)[0]
            except Exception as error:
                return f"at {self._at(self.passes.row)}: {describe_exception(error)}"
        if np.isnan(odds).any():
            return f"its logits are NaN, first at {self._at(int(np.argmax(np.isnan(odds))))}"
        if (never := (self.signs != 0) & (odds == np.copysign(np.inf, -self.signs))).any():
            return (
                f"it gives the real choice at {self._at(int(np.argmax(never)))} no chance at all. "
                "Keep its logits finite, as a lapse does"
            )
        return None if np.array_equal(odds, again) else NOISY

    def read(self, values: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
        """The log odds and the latents on each trial, at values of levels × parameters."""
        odds, names = (
            self._run(values[None], reading=True)[0].copy(),
            variables.columns(self.variables),
        )
        return odds, pd.DataFrame(
            self.root.latents.reshape(len(odds), -1), columns=names, copy=True
        )
