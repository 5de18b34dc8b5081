"""One mouse at work: its trials so far, and its place in the protocol."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np

from mousesim.engine.driver import Engine
from mousesim.scenario import Scenario
from mousesim.scenario.selection import Selection
from mousesim.simulation import batches
from mousesim.simulation.assembled import AssembledMouse
from mousesim.simulation.checkpoint import read
from mousesim.simulation.interventions import labels
from mousesim.simulation.log import TRIALS, Log, Rows, frame
from mousesim.support.errors import InputError
from mousesim.support.lazy import pd

_TRIALS_PER_CALL = 20_000


class LoneMouse(AssembledMouse):
    """A `Mouse` that is in no Mesa model. Commands use these, since Mesa is slow to import."""

    def __init__(
        self,
        spec: Scenario,
        group: str | None = None,
        number: int = 1,
        engine: Engine | None = None,
    ) -> None:
        self.engine = engine or Engine()
        self.engines_used: set[str] = set()
        self.log = Log()
        self._assemble(spec, spec.cohort[0].name if group is None else group, number)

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

    def run(self, progress: Callable[[float], None] | None = None) -> Self:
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
                batch.rig.recorder.taps.clear()  # or that cycle would hold the buffer for long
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

    def __repr__(self) -> str:
        return f"<Mouse {self.name}: {self.sessions_done} of {len(self.plan)} sessions>"
