"""One mouse: its components, its task and its place in the protocol."""

import collections
import itertools
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import mesa
import numpy as np
import pandas as pd

from mousesim.engine.driver import Engine, EngineName
from mousesim.scenario import DEFAULT, Scenario, Source, load_scenario
from mousesim.scenario.selection import Selection
from mousesim.simulation import batches
from mousesim.simulation.assembled import AssembledMouse
from mousesim.simulation.checkpoint import read
from mousesim.simulation.interventions import labels
from mousesim.simulation.log import TRIALS, Log, Rows, frame
from mousesim.support.errors import InputError

_TRIALS_PER_CALL = 20_000


class _Counters(weakref.WeakKeyDictionary[Any, Iterator[int]]):
    """Stands in for the table by which Mesa 3.3 keeps every model alive for good."""

    def __getitem__(self, model: Any) -> Iterator[int]:
        return self.setdefault(model, itertools.count(1))


if isinstance(getattr(mesa.Agent, "_ids", None), collections.defaultdict):
    mesa.Agent._ids = _Counters(mesa.Agent._ids)


class Mouse(AssembledMouse, mesa.Agent):
    """A mouse, which works through its scenario's protocol a trial or a session at a time.

    Keywords override the scenario, as in `Mouse(belief=LeakyBelief(leak=0.1), seed=3)`.
    The same scenario, seed, group and `number` always give the same mouse.
    """

    def __init__(
        self,
        model: mesa.Model | None = None,
        scenario: Source | None = None,
        *,
        group: str | None = None,
        number: int | None = None,
        engine: EngineName | Engine | None = None,
        **overrides: Any,
    ) -> None:
        if model is not None and not isinstance(model, mesa.Model):
            raise InputError("Mouse's first argument is a Mesa model; use Mouse(scenario=...)")
        shared = getattr(model, "spec", None)  # a Cohort's scenario, and with it its engine
        in_cohort = isinstance(shared, Scenario)
        spec = load_scenario(scenario or (shared if shared and in_cohort else DEFAULT), overrides)
        super().__init__(mesa.Model(rng=spec.seed) if model is None else model)
        chosen: Any = engine or (getattr(model, "engine", "auto") if in_cohort else "auto")
        self.engine = chosen if isinstance(chosen, Engine) else Engine(chosen)
        self.engines_used: set[str] = set()
        self.log = Log()
        group = spec.cohort[0].name if group is None else group
        self._assemble(spec, group, int(self.unique_id if number is None else number))

    @property
    def finished(self) -> bool:
        """Whether the protocol is over."""
        return self.sessions_done == len(self.plan)

    @property
    def trials(self) -> pd.DataFrame:
        """The trials so far, with the columns of a run folder's table."""
        return frame([self.log], TRIALS)

    def recording(self, name: str) -> pd.DataFrame:
        """The rows so far of one of the scenario's recordings."""
        return frame([self.log], name if name in self.recordings else self.spec.recording(name))

    @property
    def accuracy(self) -> float:
        """The share of successes in the latest session; NaN before the first."""
        outcome = next(iter(self.task.columns_with("outcome")), "correct")
        rows = [r.columns for r in self.log.rows[TRIALS] if outcome in r.columns]
        if not rows or rows[0][outcome].dtype.kind == "U":
            return float("nan")
        last = rows[-1]["session"][-1]
        latest = itertools.takewhile(lambda c: c["session"][-1] == last, reversed(rows))
        return float(np.concatenate([c[outcome][c["session"] == last] for c in latest]).mean())

    def run_trial(self) -> dict[str, Any]:
        """Run the next trial, and return its row of the trials table."""
        self.run_trials(1)
        *labels, columns = self.log.rows[TRIALS][-1]
        row = dict(zip(Rows._fields, labels, strict=False))
        return row | {name: values[-1].tolist() for name, values in columns.items()}

    def run_trials(self, count: int) -> None:
        """Run `count` trials, going on into later sessions if need be."""
        while count > 0:
            if self.finished:
                raise InputError(f"{self.name} has finished its protocol, {count} trial(s) short")
            count -= self._advance(count)

    def step(self) -> None:
        """Run a session, or the rest of one. Does nothing once the protocol is over."""
        if not self.finished:
            self.run_trials(self.plan[self.sessions_done].trials - self.trials_done)

    def run(self, progress: Callable[[float], None] | None = None) -> "Mouse":
        """Run the rest of the protocol. `progress` hears now and then what share is done."""
        while not self.finished:
            self._advance(_TRIALS_PER_CALL)
            if progress and not self.finished:
                part = self.trials_done / self.plan[self.sessions_done].trials
                progress((self.sessions_done + part) / len(self.plan))
        return self

    def compile(self) -> None:
        """Compile now, where otherwise each phase compiles as it begins."""
        first = np.ones(1, int)
        for phase in self.schedules:
            active = self.interventions_on(phase, first, first, 0)
            self.engine.prepare(self.batch(phase, first, first, 0, active)[0])

    def interventions_on(
        self, phase: str, sessions: np.ndarray, trials: np.ndarray, earlier: int
    ) -> dict[str, np.ndarray]:
        """On which of these trials each intervention acts."""
        return self.experimenter.schedule(phase, sessions, trials, earlier)

    batch = batches.build

    def meets(self, selection: Selection) -> bool:
        """Whether a recording or intervention selects any of this mouse's trials."""
        return selection.covers(self.group, self.number) and any(
            selection.selects(planned.phase, number, np.arange(planned.trials) + 1).any()
            for number, planned in enumerate(self.plan, 1)
        )

    def _advance(self, count: int) -> int:
        """Run up to `count` trials of the phase under way, and return how many it was."""
        phase, number, _ = self.plan[self.sessions_done]
        sessions, trials = batches.coming(self, min(count, _TRIALS_PER_CALL))
        earlier, experimenter = self.sessions_done + 1 - number, self.experimenter
        active = self.interventions_on(phase, sessions, trials, earlier)
        count = experimenter.run_length(active, len(trials))
        active = {name: on[:count] for name, on in active.items()}
        self.streams.aim(self.spec.seed, self.group, self.number, phase)
        with experimenter.acting(active, self.parts()):
            batch, names = self.batch(phase, sessions[:count], trials[:count], earlier, active)
            try:
                self.engines_used.add(self.engine.run(batch, self.name))
            finally:
                tables = dict(zip(names, batch.rig.recorder.drain(), strict=True))
                done = self._keep(phase, tables, active)
        return done

    def _keep(self, phase: str, tables: dict[str, dict[str, np.ndarray]], active: Any) -> int:
        """Log the finished trials, move on past them, and return their number."""
        if done := len(tables[TRIALS]["trial"]):
            session, trial = (int(tables[TRIALS][name][-1]) for name in ("session", "trial"))
            ended = trial == self.plan[session - 1].trials
            self.sessions_done, self.trials_done = (session, 0) if ended else (session - 1, trial)
        if self.spec.interventions:
            tables[TRIALS]["intervention"] = labels(active, done)
        for name, columns in tables.items():
            if len(columns["trial"]):
                self.log.add(name, Rows(self.name, self.group, phase, columns))
        return done

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the mouse, as it is now, to a file that holds no code and no pickle."""
        self.captured().write(Path(path), overwrite)

    def restore(self, path: str | Path) -> None:
        """Take on the state and the place in the protocol of a mouse that was saved."""
        self._take_on(read(Path(path)))

    @classmethod
    def load(cls, path: str | Path, model: mesa.Model | None = None, **overrides: Any) -> "Mouse":
        """The mouse that was saved, ready for its next trial. Its scenario's plugins run."""
        saved = read(Path(path))
        scenario = saved.scenario | (
            {"plugins": overrides.pop("plugins")} if "plugins" in overrides else {}
        )
        mouse = cls(model, scenario, group=saved.group, number=saved.number, **overrides)
        if overrides.keys() - {"engine"}:
            stored = dict(load_scenario(scenario).group(saved.group).recipes())
            for keys, recipe in mouse.spec.group(saved.group).recipes():
                if keys in stored and stored[keys].written() != recipe.written():
                    raise InputError(
                        f"a loaded mouse keeps its saved {keys[-1]}; change it after loading, or "
                        "use a group's start_from"
                    )
        mouse._take_on(saved)
        return mouse

    def __repr__(self) -> str:
        return f"<Mouse {self.name}: {self.sessions_done} of {len(self.plan)} sessions>"
