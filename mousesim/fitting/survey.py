"""Short simulations that show what a model depends on, before its likelihood is learned."""

import contextlib
import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from mousesim.components.base import is_built_in
from mousesim.engine.driver import Engine
from mousesim.fitting import birth, variables
from mousesim.fitting.maximising import with_entry
from mousesim.fitting.model import Model
from mousesim.fitting.simulator import Endings, Habits, Simulator, binned
from mousesim.fitting.twins import Twin
from mousesim.support.chance import stream
from mousesim.support.errors import SimulationError

MAX_STATE, MAX_SEEN = 64, 8
"""The most values of the state, and the most conditions, that the stand-in is given."""

_TRIALS, _SINGLES, _REHEARSED = 1500, 300, 20
_STEADY = 0.9  # a variable must correlate so well between twins that are told the same endings
_LITTLE = 0.1  # the share of trials that a parameter changes, if it may act mainly in training
_FAR_MORE = 3
_KNOTS = 33


@dataclasses.dataclass
class Survey:
    """`seen` has the quantiles of each condition that reaches the mouse, by its place."""

    habits: Habits
    seen: dict[int, list[float]]
    moving: list[int]  # the parameters that change the state that is read
    through: list[int]  # and those that act at birth, or through training
    whole: list[bool]  # whether each acts in whole steps, as the wheel's bound does
    drawn: list[variables.Variable]  # what each twin draws for itself at birth

    def apply(self, model: Model) -> None:
        model.through, model.whole = self.through, np.array(self.whole, bool)
        model.drawn = [tuple(variable) for variable in self.drawn]

    @classmethod
    def read(cls, plain: dict[str, Any]) -> "Survey":
        seen = {int(place): knots for place, knots in plain["seen"].items()}
        plain |= {"habits": Habits(**plain["habits"]), "seen": seen}
        return cls(**plain)


def _at_birth(model: Model) -> list[int]:
    """The parameters of earlier phases, and those that a mouse's birth makes numbers from."""
    earlier = [j for j, (keys, _) in enumerate(model.free) if keys[0] == "protocol"]
    return sorted({*earlier, *birth.derived(model).parameters})


def _differing(one: Endings, other: Endings) -> float:
    """The share of trials on which two lives differ in their choice or their bin of time."""
    if len(one.choices) != len(other.choices):
        return 1.0
    return float(np.mean((one.choices != other.choices) | (one.bins != other.bins)))


def _distance(*lives: Endings) -> float:
    """Hellinger's, between two lives' tables of choice, outcome, repetition and time."""
    roots = []
    for own in lives:
        repeats = own.choices == np.roll(own.choices, 1)
        cells = (
            (own.choices + 1)
            + 3 * own.won
            + 6 * repeats
            + 12 * ((binned(own.times, stream()) + 2) // 3)
        )
        roots.append(np.sqrt(np.bincount(cells, minlength=12 * 9) / len(cells)))
    return float(np.linalg.norm(roots[0] - roots[1]))


def _through_training(model: Model, usual: Simulator, engine: Engine) -> list[int]:
    """Those that do far more through a training than after one that all twins share."""
    start, rows, found = model.start(), slice(0, _TRIALS), []

    def trained(point: np.ndarray, seed: int) -> Endings:
        fit = model.spec.fit.model_copy(update={"shared_training": 1, "seed": seed})
        own = Model(model.spec.model_copy(update={"fit": fit}), model.group)
        own.through = [*range(len(start))]
        simulator = Simulator(own, usual.habits, usual.trials[rows], engine, model.values(point))
        simulator.aim("survey")
        return simulator.live(model.values(point))

    for j in usual.pasted:
        ends = with_entry(start, j, 0), with_entry(start, j, 1)
        with contextlib.suppress(SimulationError):  # then it has an effect, and a large one
            after = [usual.live(model.values(end), rows) for end in ends]
            if _differing(*after) > _LITTLE and model.variables[j][0] != "learning_rule":
                continue
            apart = _distance(*(trained(end, 0) for end in ends)) / _FAR_MORE
            chance = (trained(start, seed) for seed in (0, 1))
            if apart > _distance(*after) and apart > _distance(*chance):
                found.append(j)
    return found


def _whole(usual: Simulator, j: int) -> bool:
    """Whether values between two whole numbers act alike, and unlike those between the next."""
    model, bounds = usual.model, [*usual.model.free.values()][j]
    has_steps = bounds.high >= bounds.low + 3 and not (bounds.low % 1 or bounds.high % 1)
    if bounds.whole or j in model.through or not has_steps:
        return bounds.whole
    values, below = model.spread(model.start()), min(bounds.value(0.5) // 1, bounds.high - 2)
    with contextlib.suppress(SimulationError):
        lives = (
            usual.live(with_entry(values, j, below + x), slice(0, _TRIALS))
            for x in (0.1, 0.9, 1.1, 1.9)
        )
        low, high, further, furthest = (own.table.tobytes() for own in lives)
        return low == high != further == furthest
    return False


def _habits(simulator: Simulator, life: Endings, rehearsed: Twin) -> Habits:
    root, count = simulator.root, len(life.choices)
    kinds = (life.choices != 0) * (1 + life.won)
    met = [root.rewards[:count][kinds == kind] for kind in range(3)]
    least = root.rewards[:count].min()
    times, later = life.times[life.times > 0], variables.state(rehearsed, hidden=True)
    steady = [k for k, tap in simulator.state.items() if later.get(k, tap)[2] == tap[2]]
    return Habits(
        time=float(np.median(times)) if len(times) else 1.0,
        ticks=float(root.ticks[:count].mean()),
        rewards=tuple(float(own.mean() if len(own) else least) for own in met),
        state=steady,
        latents=[name for name in simulator.latents if name in steady],
    )


def _state(simulator: Simulator, life: Endings, points: list[np.ndarray]) -> list[str]:
    """The variables that change from trial to trial, and follow from the endings alone."""
    rows, sizes = slice(0, len(life.choices)), [size for _, _, size in simulator.state.values()]
    follows = np.zeros(sum(sizes), bool)
    for point in points:
        with contextlib.suppress(SimulationError):
            values = simulator.model.values(point)
            one, other = (simulator.follow(values, life, rows, n).astype(float) for n in (0, 1))
            follows |= (one - other).var(0) < (1 - _STEADY) * (one.var(0) + other.var(0))
    kept = np.array([own.any() for own in np.split(follows, np.cumsum(sizes)[:-1])])
    kept &= np.cumsum((kept * sizes)[::-1])[::-1] <= MAX_STATE
    return [name for name, keep in zip(simulator.state, kept, strict=True) if keep]


def _moving(simulator: Simulator, life: Endings, point: np.ndarray) -> list[int]:
    def state(at: np.ndarray) -> np.ndarray | None:
        with contextlib.suppress(SimulationError):
            return simulator.follow(simulator.model.values(at), life, slice(0, len(life.choices)))
        return None

    usual: Any = state(point)
    moved: Any = {j: state(with_entry(point, j, (point[j] + 0.3) % 1)) for j in simulator.pasted}
    return [j for j, own in moved.items() if usual is None or not np.array_equal(own, usual)]


def _seen(simulator: Simulator, points: list[np.ndarray]) -> dict[int, list[float]]:
    """The conditions that change a trial in which they alone differ. A block never does."""
    model, table, found = simulator.model, simulator.conditions, dict[int, list[float]]()
    rng, names = stream("survey"), model.task.replayed_columns()
    rows = rng.integers(len(table), size=_SINGLES)

    def singles() -> list[bytes]:
        lives = []
        for i, row in enumerate(rows):
            with contextlib.suppress(SimulationError):
                life = simulator.live(model.values(points[i % 2]), slice(row, row + 1), i)
                lives.append(life.choices.tobytes() + life.times.tobytes())
        return lives

    usual = singles()
    for place, name in enumerate(names):
        if model.task.roles.get(name) != "condition" or np.isnan(table[:, place]).any():
            continue
        column = table[:, place].copy()
        table[:, place] = rng.permutation(column)
        if singles() != usual and len(found) < MAX_SEEN:
            found[place] = np.quantile(np.unique(column), np.linspace(0, 1, _KNOTS)).tolist()
        table[:, place] = column
    return found


def survey(model: Model, pool: pd.DataFrame, engine: Engine) -> Survey:
    """The model is told what is found."""
    start = model.start()
    points = [start, stream("survey").uniform(0.3, 0.7, len(start))]
    model.whole = np.array([bounds.whole for bounds in model.free.values()], bool)
    own_training = model.earlier and not model.shared
    model.through = [*range(len(start))] if own_training else _at_birth(model)
    model.drawn = sorted(birth.drawn(model))
    spec = model.of_twins("twin", model.values(start), pool[:_REHEARSED])
    rehearsed = model.born(Twin, spec, engine)
    rehearsed.engine = Engine("python")  # which names any fault as a run would, with no compiling
    rehearsed.simulate()

    def prepared(habits: Habits) -> Simulator:
        simulator = Simulator(model, habits, pool, engine, births=2)
        simulator.aim("survey")
        return simulator

    simulator = prepared(Habits())
    life = simulator.live(model.values(start), slice(0, _TRIALS))
    simulator = prepared(habits := _habits(simulator, life, rehearsed))
    simulator.follow(model.values(start), life, slice(0, len(life.choices)))  # as a rehearsal
    if not is_built_in(type(rehearsed.learning_rule)):  # its end_trial may hold the hypothesis
        with contextlib.suppress(SimulationError):
            hearing = prepared(dataclasses.replace(habits, needs_ticks=False))
            hearing.follow(model.values(start), life, slice(0, len(life.choices)))
            simulator, habits = hearing, hearing.habits
    habits.state = _state(simulator, life, points)
    if model.shared:
        model.through = sorted(model.through + _through_training(model, simulator, engine))
    simulator = prepared(habits)
    seen, moving = _seen(simulator, points), _moving(simulator, life, points[1])
    whole = [_whole(simulator, j) for j in range(len(start))]
    (found := Survey(habits, seen, moving, model.through, whole, model.drawn)).apply(model)
    return found
