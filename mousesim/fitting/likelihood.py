"""The exact likelihood of a model that makes one decision a trial, and has no hidden noise."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mousesim.components import inspection
from mousesim.components.base import Declared, private
from mousesim.components.faults import describe_exception
from mousesim.components.policy import NetworkPolicy, SoftmaxPolicy
from mousesim.components.task import Task
from mousesim.engine.driver import Engine
from mousesim.engine.imposing import Imposed, Passes
from mousesim.engine.rewinding import Snapshot
from mousesim.engine.transfer import Taps, Targets, copy_taps
from mousesim.fitting.model import Model
from mousesim.fitting.subjects import Subject
from mousesim.importing.replay import assigned
from mousesim.scenario.free import Spread
from mousesim.simulation import assembly
from mousesim.simulation.mouse import Mouse
from mousesim.support.errors import InputError

OWN_TRIAL = ".own_trial"
"""Ends the name of a latent that is read after its trial's outcome."""

MAX_LATENT = 32
"""An array of more values than this, such as a network's weights, is left out of the latents."""

NOISY = "its choices depend on random numbers that its components draw"

_IS_ERROR = re.compile(r"(.*_)?(prediction_error|td_error|rpe|delta)")
_ROOM = 2_000_000  # log odds that are held at once

Variable = tuple[str, ...]  # a part's name, and the attributes that lead from it


def _locate(mouse: Mouse, variable: Variable) -> tuple[Any, str]:
    part, *between, name = variable
    return functools.reduce(getattr, between, mouse.parts()[part]), name


def _numbers(owner: Declared, above: Variable) -> Iterator[tuple[Variable, np.ndarray]]:
    for name in (*owner.declared("parameter", "state", "scratch"), *private(owner)):
        value = getattr(owner, name)
        if isinstance(value, Declared) and name in owner.declared("parameter", "state"):
            yield from _numbers(value, (*above, name))
        elif isinstance(value, int | float | np.number | np.ndarray):
            yield (*above, name), np.asarray(value)


class Exact:
    """What a model's likelihood needs that is the same for every mouse."""

    def __init__(self, model: Model) -> None:
        self.model, self.bounds = model, list(model.free.values())
        self.free: list[Variable] = [(str(keys[-1]), *map(str, at)) for keys, at in model.free]
        for name, bounds in zip(model.names, self.bounds, strict=True):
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
        self.values = Spread(self.bounds)  # from shares of the bounds
        usual, self.derived = self._numbers_at(self.start), list[Variable]()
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

    @staticmethod
    def obstacle(model: Model) -> str | None:
        """Why its likelihood cannot be exact, as far as its classes show."""
        policy: Any = model.group.mouse.policy.cls
        if model.task.impose is Task.impose:
            return f"{model.task.__name__} has no impose, for a trial of one decision"
        if not issubclass(policy, SoftmaxPolicy) or policy.act is not SoftmaxPolicy.act:
            return f"{policy.__name__} does not leave its choice to SoftmaxPolicy.act"
        if model.earlier and not model.shared:
            return "it learns by chance in earlier phases; fit.shared_training gives all one past"
        one_tick = assembly.max_ticks(Mouse(None, model.scenario([model.group])).task) == 1
        return None if one_tick else "its trials have several ticks"

    def born(self, values: Any, engine: Engine) -> Mouse:
        model = self.model
        last = model.judged.model_copy(update={"blocks": model.judged.blocks.as_twin({})})
        group = model.fixed("twin", [float(value) for value in values], last)
        return model.born(Mouse, model.scenario([group]), engine)

    def _numbers_at(self, point: np.ndarray) -> dict[Variable, np.ndarray]:
        parts = self.born(self.values(point), Engine()).parts()
        return dict(found for name, part in parts.items() for found in _numbers(part, (name,)))

    def targets(self, mouse: Mouse) -> Targets:
        places = [_locate(mouse, variable) for variable in (*self.free, *self.derived)]
        return Targets((*place, np.size(getattr(*place))) for place in places)


def _latents(mouse: Mouse) -> dict[str, tuple[Declared, str, int]]:
    found: dict[str, tuple[Declared, str, int]] = {}
    for slot, part in mouse.parts().items():
        for name in part.declared("state") if slot != "task" else ():
            value = np.asarray(getattr(part, name))
            sizes = name in ("n_inputs", "n_actions") and slot == "policy"
            if value.dtype.kind in "bif" and 0 < value.size <= MAX_LATENT and not sizes:
                found[f"{slot}.{name}"] = part, name, value.size
    return found


def _reads_probabilities(mouse: Mouse) -> bool:
    """Whether any code but the softmax's own mentions them."""
    ours = SoftmaxPolicy.__mro__
    classes = {type(part) for part in mouse.parts().values()}
    bases = {base for cls in classes for base in cls.__mro__ if base not in ours}
    methods = [method for base in bases for method in inspection.methods(base).values()]
    helpers = [function for cls in classes for function in inspection.functions(cls)]
    return any("probabilities" in inspection.names(f) for f in (*methods, *helpers))


class Likelihood:
    """Of one mouse's trials. A point has a share for each parameter, level after level."""

    def __init__(self, exact: Exact, subject: Subject, engine: Engine) -> None:
        self.exact, self.subject, self.engine = exact, subject, engine
        self.levels = len(subject.levels)
        self.size = self.levels * len(exact.free)
        self.signs = subject.signs
        self.sessions = np.flatnonzero(np.diff(subject.columns["session"], prepend=np.nan))
        mouse, task, rows = (
            exact.born(exact.values(exact.start), engine),
            subject.task,
            len(self.signs),
        )
        self.step = 1e-3 if isinstance(mouse.policy, NetworkPolicy) else 1e-6  # it has float32
        one = np.ones(1, int)
        mouse.streams.aim(exact.model.spec.seed, "likelihood")
        rig = mouse.batch(exact.model.phase, one, one, 0, {})[0].rig
        self.variables = _latents(mouse)
        late = [name for name in self.variables if _IS_ERROR.fullmatch(name.rpartition(".")[2])]
        self.variables = {
            n: self.variables[n] for n in sorted(self.variables, key=late.__contains__)
        }
        replayed = assigned(mouse.task)
        targets, passes = exact.targets(mouse), int(np.clip(_ROOM // rows, 1, self.size + 1))
        starts = np.array([0, *itertools.accumulate(count for _, _, count in targets)])

        def numbers(names: Any) -> np.ndarray:
            table = subject.trials.reindex(columns=list(names)).apply(
                pd.to_numeric, errors="coerce"
            )
            return np.array(table, float, order="C")

        self.root = Imposed(
            rig=rig,
            snapshot=Snapshot.of([], whole=[*mouse.parts().values(), rig.outcome]),
            targets=targets,
            starts=starts,
            free=len(exact.free),
            values=np.zeros((passes, self.levels, starts[-1])),
            levels=(levels := np.array(subject.columns["level"], np.int64)),
            first=np.isin(np.arange(rows), self.sessions),
            edges=np.union1d(self.sessions, np.flatnonzero(np.diff(levels, prepend=-1, append=-1))),
            split=len(task.replayed_columns()),
            replayed=replayed,
            pasted=len(replayed),
            real=np.hstack([numbers(task.replayed_columns()), numbers(task.columns)]),
            actions=np.array([0, -1, mouse.policy.n_actions - 1])[subject.choices.astype(int) + 1],
            odds=np.zeros((passes, rows)),
            normalised=int(_reads_probabilities(mouse)),
            before=Taps(tap for name, tap in self.variables.items() if name not in late),
            after=Taps(self.variables[name] for name in late),
            latents=np.zeros(rows * sum(count for _, _, count in self.variables.values())),
            control=np.zeros(3, np.int64),
        )
        self.passes = Passes(self.root, engine)

    def _run(self, values: np.ndarray, reading: bool = False, seed: int = 0, **how: bool) -> Any:
        """`values` are passes × levels × parameters."""
        table, free = self.root.values, len(self.exact.free)
        table[: len(values), :, :free] = values
        for i, own in enumerate(values) if self.exact.derived else ():
            level = self.root.levels[0]
            targets = self.exact.targets(self.exact.born(own[level], self.engine))
            copy_taps(targets, 0, len(targets), table[i, level], 0)
        self.passes.run(len(values), reading, seed, **how)
        return self.root.odds[: len(values)]

    def values(self, points: np.ndarray) -> np.ndarray:
        return self.exact.values(points.reshape(len(points), self.levels, -1))

    def odds(self, points: np.ndarray) -> np.ndarray:
        """Points × trials: the log odds of going right, or NaN where a component raised.

        The next call may overwrite them.
        """
        if len(points) > (room := len(self.root.odds)):
            parts = (self.odds(points[i : i + room]).copy() for i in range(0, len(points), room))
            return np.concatenate(list(parts))
        try:
            return np.asarray(self._run(self.values(points)))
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
                return f"at {self._at(self.root.row)}: {describe_exception(error)}"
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
        odds, names = self._run(values[None], reading=True)[0].copy(), []
        for name, (owner, attribute, count) in self.variables.items():
            suffix = OWN_TRIAL * bool(_IS_ERROR.fullmatch(attribute))
            is_array = isinstance(getattr(owner, attribute), np.ndarray)
            names += [f"{name}{f'[{i}]' * is_array}{suffix}" for i in range(count)]
        table = pd.DataFrame(self.root.latents.reshape(len(odds), -1), columns=names, copy=True)
        table.loc[self.subject.choices == 0, [n for n in names if n.endswith(OWN_TRIAL)]] = np.nan
        return odds, table
