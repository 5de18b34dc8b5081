"""Learns a model's stand-in from its own simulations, or finds it in the cache."""

import contextlib
import functools
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from mousesim.engine.driver import Engine, logger
from mousesim.fitting.history import history
from mousesim.fitting.model import Model
from mousesim.fitting.simulator import BINS, Simulator
from mousesim.fitting.stand_in import Examples, StandIn, joined
from mousesim.fitting.survey import Survey, survey
from mousesim.numerics.kernels import TOOLCHAIN
from mousesim.runs import provenance
from mousesim.scenario.recipe import plain
from mousesim.support import cache
from mousesim.support.chance import stream
from mousesim.support.errors import SimulationError

MOST_TRIALS = 2_500_000
"""Are simulated to learn from, whatever the effort."""

_TRIALS, _STEPS = 110_000, 400  # for each free parameter, and two more
_LEAST_STEPS = 400
_LIVES = np.array([800, 3000, 12_000]), np.array([0.65, 0.25, 0.1])  # trials, and their shares
_BATCH = 100_000  # trials, of one twin
_TRAININGS = 24, 400  # the fewest and the most, if parameters act through them
_UNTIMED, _LOST = 0.08, 0.02  # shares of lives and of trials whose times are hidden
_BIRTHS = 64  # of a twin that draws at birth
_NEAR = 0.07  # of the bounds: the SD of the points about an estimate


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Sums then have one order, so that results do not depend on the number of cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@dataclass
class Lessons:
    """Simulations of a model on a table of conditions, at points that `draw` gives."""

    model: Model
    survey: Survey
    conditions: pd.DataFrame
    engine: Engine
    draw: Callable[[np.random.Generator], np.ndarray]
    path: tuple[str | int, ...]

    def _twin(self, born: Any) -> Simulator:
        habits = self.survey.habits
        twin = Simulator(self.model, habits, self.conditions, self.engine, born, births=_BIRTHS)
        twin.aim(*self.path)
        return twin

    def _life(self, twins: list[Simulator], point: np.ndarray, rows: slice, rng: Any) -> Examples:
        values, (follower, twin) = self.model.spread(point), twins
        ended = twin.live(values, rows, int(rng.integers(2**15)))
        rows, count = slice(rows.start, rows.start + len(ended.choices)), len(ended.choices)
        hidden = rng.random(count) < (1 if rng.random() < _UNTIMED else _LOST)
        told = ended._replace(times=np.where(hidden, np.nan, ended.times))
        state = follower.follow(values, told, rows)
        past = history(self.survey, twin.conditions[rows], twin.first[rows], told)
        parts = np.tile(point * ~self.model.laws, (count, 1)), ended.levels, state, past
        inputs = np.hstack(parts, dtype=np.float32)
        own = inputs, ended.choices.astype(np.int8), ended.bins.astype(np.int8)
        kept = twin.controls[rows] & ((ended.choices != 0) | (not self.model.decides))
        return Examples(*(x[kept] for x in own))

    def _batch(self, number: int, trials: int) -> list[Examples | SimulationError]:
        """The lives of one twin, which is born again for each."""
        model, rng = self.model, stream(*self.path, number)
        born, found, size = (
            model.snapped(self.draw(rng)),
            list[Examples | SimulationError](),
            len(self.conditions),
        )
        twins = [self._twin(None)] * 2
        starts, (lengths, shares) = np.flatnonzero(twins[0].first), _LIVES
        try:
            twins[1] = self._twin(model.spread(born)) if model.through else twins[0]
        except SimulationError as error:
            return [error]
        twins[1].aim(*self.path, number)
        while trials > 0:
            usual = rng.choice(lengths, p=(odds := shares / lengths) / odds.sum())
            length = int(
                min(usual * rng.uniform(0.4, 1.6), size if model.through else trials, size)
            )
            start = rng.choice(starts[starts + length <= size])
            point, trials = model.snapped(self.draw(rng)), trials - length
            point[model.through] = born[model.through]
            try:
                found.append(self._life(twins, point, slice(start, start + length), rng))
            except SimulationError as error:  # values that the model cannot live with
                found.append(error)
        return found

    def examples(self, trials: int, each: Any) -> Examples:
        count = -(-trials // _BATCH)
        if self.model.through:
            spent = sum((p.sessions or 1) * (p.trials or 0) for p in self.model.earlier)
            spent *= self.model.spec.fit.shared_training or 1
            count = int(np.clip(trials // max(spent, _LIVES[0][1]), *_TRAININGS))
        failures: list[SimulationError] = []

        def lives() -> Iterator[Examples]:
            lived = 0
            for batch in each(self._batch, range(count), [-(-trials // count)] * count):
                failures.extend(own for own in batch if not isinstance(own, Examples))
                yield from (own for own in batch if isinstance(own, Examples))
                lived += len(batch)
            if len(failures) > lived / 2:
                raise SimulationError(f"most simulations within the bounds fail: {failures[0]}")

        return joined(lives(), 2 * trials if self.model.through else trials)  # whole lives run over


def _sizes(model: Model, effort: float) -> tuple[int, int]:
    """The trials to simulate, and the steps of learning."""
    units = effort * (len(model.free) + 2)
    return int(np.clip(units * _TRIALS, 2000, MOST_TRIALS)), max(int(units * _STEPS), _LEAST_STEPS)


def _key(model: Model, conditions: pd.DataFrame, engine: Engine, effort: float) -> str:
    """All that a stand-in depends on. A name, a seed or a weight of times is not part of that."""
    group = model.group.model_copy(update={"name": "", "size": 1})
    spec = model.settled(model.scenario([group]))
    return cache.digest(
        TOOLCHAIN,
        [source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py"))],
        cache.source_digest("components", "paradigms"),
        provenance.hashes(spec, engine),
        plain([group, spec.interventions]),
        (
            spec.fit.seed,
            spec.fit.shared_training,
            model.fineness,
            model.given,
            _sizes(model, effort),
        ),
        pd.util.hash_pandas_object(conditions).to_numpy().tobytes(),
    )


def _learn(lessons: Lessons, effort: float, name: str, threads: int) -> StandIn:
    logger.info("Learning the likelihood of %s, which is then kept.", lessons.model.name)
    (trials, steps), seed, pool = (
        _sizes(lessons.model, effort),
        lessons.path,
        ThreadPoolExecutor(threads),
    )
    try:
        with one_thread():
            each = pool.map if threads > 1 else map
            examples = lessons.examples(trials, each)
            sizes = examples.inputs.shape[1], (BINS - 1) * lessons.model.fineness + 1
            blank = StandIn(lessons.survey, *sizes, stream(*seed, "weights"))
            blank.scale_to(examples.inputs)
            found = blank.taught(examples, steps, 1.0, stream(*seed, "order").spawn(2), each)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    cache.write(name, found.as_bytes())
    return found


def learner(
    model: Model, conditions: pd.DataFrame, engine: Engine, effort: float
) -> Callable[[int], StandIn]:
    """Survey the model, and meet its faults, now. The result does the rest, in so many threads."""
    name = f"{_key(model, conditions, engine, effort)}.npz"
    with contextlib.suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        (found := StandIn.from_bytes(cache.read(name) or b"")).survey.apply(model)
        return lambda threads: found
    seen, seed = survey(model, conditions, engine), (model.spec.fit.seed, "stand-in")
    lessons = Lessons(
        model, seen, conditions, engine, lambda rng: rng.random(len(model.free)), seed
    )
    return functools.partial(_learn, lessons, effort, name)


def refined(
    stand_in: StandIn,
    model: Model,
    conditions: pd.DataFrame,
    near: np.ndarray,
    engine: Engine,
    effort: float,
) -> StandIn:
    """One that has gone on learning on these conditions, and is only for near these points."""

    def draw(rng: np.random.Generator) -> np.ndarray:
        point = rng.normal(near[rng.integers(len(near))], _NEAR)
        return np.asarray(1 - np.abs(1 - np.abs(point))).clip(0, 1)

    seed, (trials, steps) = (model.spec.fit.seed, "refined"), _sizes(model, effort / 4)
    examples = Lessons(model, stand_in.survey, conditions, engine, draw, seed).examples(trials, map)
    return stand_in.taught(examples, steps, 0.25, stream(*seed, "order").spawn(2), map)
