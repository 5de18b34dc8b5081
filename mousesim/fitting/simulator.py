"""One twin and one table of trials, ready to be run again and again at other values."""

import contextlib
import dataclasses
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mousesim.components.faults import describe_exception
from mousesim.engine import reliving
from mousesim.engine.compiled import until_settled
from mousesim.engine.driver import Engine
from mousesim.engine.imposing import Passes
from mousesim.engine.snapshots import Bank
from mousesim.engine.stacking import BadValue, stack
from mousesim.engine.transfer import Taps, Targets
from mousesim.fitting import variables
from mousesim.fitting.model import Model
from mousesim.fitting.twins import Twin, actions, real_trials, replayed
from mousesim.importing.replay import forced_trials
from mousesim.simulation import batches
from mousesim.support.chance import stream
from mousesim.support.errors import InputError, SimulationError

CENTRES = 2.0 ** np.append(np.arange(-11, 7) / 3, [3, 4, 5])
"""Of the bins of response time (s): three to an octave from 0.08 to 4, and then one, up to 32."""

BINS = len(CENTRES)
PUSHED = "logits"
"""The name, among the state, of what the mechanisms do to the logits."""

_SLOWEST = 12  # a free life is cut short once it has taken so many times the usual ticks
_WIDTH, _AT_PARTICLES = 0.35, 16  # of the kernel in log time; it narrows as particles are added
_LATE = 2  # a try that has taken so many times the real trial's ticks is given up
_MOST_DRAWN = 20_000_000  # values, in all the births of one simulator
_CALL = 20_000  # tries; compiled code cannot be interrupted


def binned(times: np.ndarray, rng: np.random.Generator, fineness: int = 1) -> np.ndarray:
    """Each goes by lot to one of the two nearest bins, so that chances follow a delay smoothly.

    NaN goes to -1. There are `fineness` times as many steps between the first bin and the last.
    """
    places = np.interp(np.log(times), np.log(CENTRES), fineness * np.arange(BINS))
    return np.nan_to_num(places + rng.random(times.shape), nan=-1).astype(int)


@dataclasses.dataclass
class Habits:
    """How a model's mice usually fare, which fills in what a real trial does not say.

    `rewards` are those of a trial with no answer, an error and a success. `state` names what to
    read when following, and `latents` what to read in a filter; None is all that there is.
    """

    time: float = 1.0
    ticks: float = np.inf
    rewards: tuple[float, ...] = (0.0, 0.0, 1.0)
    state: list[str] | None = None
    latents: list[str] | None = None
    needs_ticks: bool = True  # whether the learning rule is left out of a trial that is told


class Endings(NamedTuple):
    """`times` are NaN where there is none, or no answer. `table` has what a trial is told.

    `levels` are those of the mechanisms that wander, in a twin that lived freely.
    """

    choices: np.ndarray
    won: np.ndarray
    times: np.ndarray
    bins: np.ndarray
    table: np.ndarray
    levels: np.ndarray


class Filtered(NamedTuple):
    """By trial: the tries that ended each way, and those with the real choice in each bin."""

    choices: np.ndarray
    times: np.ndarray
    moments: np.ndarray  # the mean of each latent, and then of its square
    unexplained: np.ndarray


def _counts(classes: np.ndarray, size: int) -> np.ndarray:
    return np.stack([(classes == k).sum(1, np.float32) for k in range(size)], 1)


def _births(model: Model, twin: Twin, count: int, born: Any) -> np.ndarray:
    """A row for this twin and for others, with what each has drawn at birth."""
    for variable in model.drawn:
        if not variables.can_be_written(twin, variable):
            raise InputError(
                f"{'.'.join(variable)} is drawn at birth, and a fit can give each simulation its "
                "own only if it is a number or an array. Make it one, or draw it when it is needed"
            )
    rows = [variables.flat(twin, model.drawn)]
    count = min(count, _MOST_DRAWN // len(rows[0])) if len(rows[0]) else 1
    for number in range(2, count + 1):
        other = model.born(Twin, twin.spec, twin.engine, number, born)
        rows.append(variables.flat(other, model.drawn))
    return np.array(rows)


class Simulator:
    """The twin is born and trained at `born`. The values of a run are levels × parameters.

    If it draws random numbers at birth, its runs and particles share so many different `births`.
    """

    def __init__(
        self,
        model: Model,
        habits: Habits,
        trials: pd.DataFrame,
        engine: Engine,
        born: Any = None,
        particles: int = 1,
        births: int = 1,
    ) -> None:
        self.model, self.habits, self.particles = model, habits, particles
        self.trials, task, rows = trials, model.task, len(trials)
        spec = model.of_twins("twin", model.at_birth(born), trials)
        self.twin = twin = model.born(Twin, model.settled(spec), engine, values=born)
        self.births = _births(model, twin, births, born)
        self.pasted = [j for j in range(len(model.free)) if j not in model.through]
        ends = model.values(np.zeros(len(model.free))), model.values(np.ones(len(model.free)))
        twin.varying |= {model.variables[j]: (ends[0][j], ends[1][j]) for j in self.pasted}
        twin.fixed = {model.variables[j] for j in self.pasted}
        sessions, numbers = batches.coming(twin, rows)
        active = twin.interventions_on(model.phase, sessions, numbers, 0)
        if twin.experimenter.run_length(active, rows) < rows:
            raise InputError(
                "a fit cannot follow an intervention that changes a text or the length of a trial "
                "on some trials only; fit those trials apart, or remove it from the scenario"
            )
        acting = np.sum([np.zeros(rows), *active.values()], axis=0)
        self.controls = (acting == acting.min()) & ~forced_trials(trials)
        self._acting = contextlib.ExitStack()  # for as long as the twin lives
        self._acting.enter_context(twin.experimenter.acting(active, twin.parts()))
        batch = twin.batch(model.phase, sessions, numbers, 0, active)[0]
        self.columns = list(
            task.columns if model.decides else task.columns_with("choice", "outcome", "time")
        )
        self.roles = [self.columns.index(name) for name in task.columns_with("choice", "outcome")]
        self.roles.append(2 if model.timed else -1)
        self.first = numbers == 1
        self.root = self._root(batch, real_trials(twin, trials, self.columns) | replayed(twin))
        self.conditions = self.root.real[:, : self.root.split]
        self.real = self._endings(slice(None), -1)
        self.passes = Passes(self.root, self.root.bank, engine)

    def _root(self, batch: Any, shared: dict[str, Any]) -> reliving.Reliving:
        twin, model, rows, slots = self.twin, self.model, len(self.first), 1 + 2 * self.particles
        state, wanted = variables.state(twin, hidden=True), self.habits.latents
        self.latents = {k: v for k, v in variables.state(twin).items() if not wanted or k in wanted}
        count = sum(size for _, _, size in self.latents.values())
        before = Taps(tap for name, tap in self.latents.items() if not variables.is_late(name))
        by_choice = model.decides or model.overrules
        root = (reliving.RelivingDecisions if model.decides else reliving.Reliving)(
            **shared,
            rig=batch.rig,
            bank=Bank.of(twin.parts().values(), held=np.zeros(slots, bool)),
            changes=batch.changes,
            targets=Targets((*twin.locate(model.variables[j]), 1) for j in self.pasted),
            drawn=variables.targets(twin, model.drawn),
            births=self.births,
            others=Targets(variables.parameters(twin)),
            levels=(levels := np.array(self.trials.get("level", np.zeros(rows)), np.int64)),
            values=np.zeros((levels.max() + 1, len(self.pasted))),
            first=self.first,
            wandering=Targets((twin.mechanisms[name], "level", 1) for name in model.wandering),
            courses=np.zeros((rows, len(model.wandering))),
            ending=Targets((twin.task, name, 1) for name in self.columns),
            own=np.zeros(len(self.columns)),
            roles=np.array([self.roles[0], self.roles[0 if by_choice else 1], self.roles[2]]),
            **{name: np.zeros(rows) for name in ("ticks", "rewards", "limits")},
            width=np.array([_WIDTH * (self.particles / _AT_PARTICLES) ** (-1 / 3)]),
            pushing=stack(twin.mechanisms, twin.streams, "on_logits"),
            pushed=np.zeros(twin.policy.n_actions),
            inputs=Taps(),
            before=before,
            after=Taps(tap for name, tap in self.latents.items() if variables.is_late(name)),
            now=np.zeros(count),
            early=sum(size for _, _, size in before),
            sums=np.zeros((rows, 2 * count)),
            tried=np.zeros((rows, self.particles, 2), np.float32),
            unexplained=np.zeros(rows, bool),
            weights=np.zeros(slots),
            needs_ticks=self.habits.needs_ticks,
            control=np.zeros(7, np.int64),
            reached=np.zeros(1, np.int64),
        )
        state[PUSHED] = root, "pushed", len(root.pushed)
        self.state = (
            state if self.habits.state is None else {k: state[k] for k in self.habits.state}
        )
        root.inputs += self.state.values()
        root.state = np.zeros((rows, sum(size for _, _, size in root.inputs)))
        return root

    def _endings(self, rows: slice, number: int) -> Endings:
        table = self.root.real[rows, self.root.split :].copy()
        choices, won, times = (table[:, i] for i in self.roles)
        timed = (choices != 0) & (times > 0) & np.isfinite(times) & self.model.timed
        times = np.where(timed, times, np.nan)
        bins = binned(times, stream("bins", number), self.model.fineness)
        levels = self.root.courses[rows].copy()
        return Endings(np.nan_to_num(choices).astype(int), won > 0, times, bins, table, levels)

    def _tell(self, endings: Endings, rows: slice) -> None:
        """A time that is missing is told as the usual one, but has no weight in a filter."""
        root, habits, tick = self.root, self.habits, self.twin.task.tick
        root.real[rows, root.split :] = endings.table
        answered, timed = endings.choices != 0, endings.times > 0
        times = np.where(timed, endings.times, np.where(answered, habits.time, np.inf))
        root.ticks[rows] = np.clip(times / tick, 1, root.rig.max_ticks)
        if self.model.timed:
            root.real[rows, -1] = np.where(timed, times, -1)
        root.limits[rows] = np.where(timed, _LATE * np.maximum(times, habits.time) / tick, np.inf)
        root.rewards[rows] = np.take(habits.rewards, answered * (1 + endings.won))
        root.actions[rows] = actions(self.twin, endings.choices)

    def _run(self, mode: int, values: Any, rows: slice, number: int, fresh: bool = True) -> None:
        start, stop, _ = rows.indices(len(self.first))
        values = np.atleast_2d(self.model.rounded(values))[: len(self.root.values)]
        self.root.values[:] = values[:, self.pasted]
        budget = min(_SLOWEST * self.habits.ticks * (stop - start + 100), 2.0**62)
        try:
            self.passes.run(mode, start, stop, number << 16, fresh, self.particles, int(budget))
        except BadValue as error:
            owner = type(self.twin.parts().get(error.args[0], self.twin)).__name__
            raise SimulationError(f"{owner}.{error.args[1]}") from error
        except Exception as error:
            raise SimulationError(describe_exception(error)) from error

    def aim(self, *path: str | int) -> None:
        """Name the random numbers of the coming runs, which a `number` then chooses among."""
        self.twin.streams.aim(*path)

    def live(self, values: Any, rows: slice = slice(None), number: int = 0) -> Endings:
        """Choose freely. There are fewer endings than rows if the twin hardly ever answers."""
        until_settled(lambda: self._run(reliving.LIVE, values, rows, number))
        return self._endings(slice(rows.start, self.root.reached[0]), number)

    def follow(
        self, values: Any, endings: Endings | None, rows: slice = slice(None), number: int = 0
    ) -> np.ndarray:
        """Trials × the state, in a twin that is told these endings, or else the last ones.

        Whatever wanders is held at 0.
        """
        if endings:
            self._tell(endings, rows)
        self.root.courses[rows] = 0
        until_settled(lambda: self._run(reliving.FOLLOW, values, rows, number))
        return np.nan_to_num(self.root.state[rows].clip(-1e30, 1e30)).astype(np.float32)

    def filter(self, values: Any, number: int, predicting: bool, levels: Any = 0) -> Filtered:
        """One run of the particle filter over the real endings, with these wandering `levels`."""
        root, step = self.root, max(_CALL // self.particles, 1)
        self._tell(self.real, slice(None))
        root.courses[:] = levels
        mode = reliving.PREDICT if predicting else reliving.FILTER

        def go_through() -> None:
            root.sums[:] = root.tried[:] = root.unexplained[:] = 0
            for start in range(0, len(self.first), step):
                self._run(mode, values, slice(start, start + step), number, fresh=not start)

        until_settled(go_through)
        choices, times = root.tried[:, : self.particles * predicting].transpose(2, 0, 1)
        alike = (choices == self.real.choices[:, None]) & (times > 0)
        bins = binned(np.where(alike, times, np.nan), self.twin.streams.blocks)
        counts = (_counts(own, size) for own, size in [(choices + 1, 3), (bins, BINS)])
        return Filtered(next(counts), next(counts), root.sums.copy(), root.unexplained.copy())
