"""Copies chosen variables out of the trial loop, into columns."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from mousesim.components.base import Declared, Scratch
from mousesim.engine import texts
from mousesim.engine.transfer import TAP_DTYPES, Taps, copy_taps

BUFFER_VALUES = 500_000
"""The loop hands back a probe's rows when they hold about this many numbers."""


def template(owner: Declared, name: str) -> np.ndarray | None:
    """An array of the variable's shape and type, or None if it cannot be recorded."""
    value, declared = getattr(owner, name), type(owner).model_fields[name].annotation
    if declared in (float, int, bool) and isinstance(value, int | float | np.generic):
        return np.empty((), str(declared.__name__))
    if isinstance(value, str):
        return np.empty((), str)
    if isinstance(value, np.ndarray) and value.dtype in TAP_DTYPES and value.size:
        return value
    return None


@dataclass
class Probe:
    """A table to fill: its columns' sources, and the trials on which to read them."""

    columns: dict[str, tuple[Declared, str]]
    per_tick: bool
    wanted: np.ndarray


class Recorder(Declared):
    """Holds the rows of several probes in one buffer, each probe in its own part."""

    taps: Taps
    bounds: np.ndarray  # probe p reads taps[bounds[p]:bounds[p + 1]]
    per_tick: np.ndarray
    wanted: np.ndarray  # probes × trials
    buffer: np.ndarray = Scratch()
    starts: np.ndarray
    cursors: np.ndarray
    limits: np.ndarray  # past its limit, a probe may lack the room for one more trial
    templates: Any
    row: int = Scratch(0)
    ticking: bool = Scratch(False)

    @classmethod
    def create(cls, probes: list[Probe], max_ticks: int) -> "Recorder":
        taps, bounds, templates, starts, limits, end = Taps(), [0], [], [], [], 0
        for probe in probes:
            shapes: dict[str, Any] = {k: template(*v) for k, v in probe.columns.items()}
            taps.extend((*probe.columns[k], shape.size) for k, shape in shapes.items())
            a_trial = sum(s.size for s in shapes.values()) * (max_ticks if probe.per_tick else 1)
            bounds.append(len(taps))
            templates.append(shapes)
            starts.append(end)
            limits.append(end + min(BUFFER_VALUES, a_trial * len(probe.wanted)))
            end = limits[-1] + a_trial
        return cls(
            taps=taps,
            bounds=np.array(bounds),
            per_tick=np.array([probe.per_tick for probe in probes]),
            wanted=np.array([probe.wanted for probe in probes]),
            buffer=np.empty(end),
            starts=np.array(starts),
            cursors=np.array(starts),
            limits=np.array(limits),
            templates=templates,
        )

    def has_room(self) -> bool:
        room = True
        for p in range(len(self.cursors)):
            room &= self.cursors[p] <= self.limits[p]
        return room

    def select(self, row: int) -> None:
        self.row = row
        self.ticking = False
        for p in range(len(self.cursors)):
            self.ticking |= self.per_tick[p] and self.wanted[p, self.row]

    def take(self, per_tick: bool) -> None:
        for p in range(len(self.cursors)):
            if self.per_tick[p] == per_tick and self.wanted[p, self.row]:
                first, last = self.bounds[p], self.bounds[p + 1]
                self.cursors[p] = copy_taps(self.taps, first, last, self.buffer, self.cursors[p])

    def _column(self, values: np.ndarray, shape: np.ndarray) -> np.ndarray:
        if shape.dtype.kind == "U":
            places, which = np.unique(values.ravel(), return_inverse=True)
            return np.array([texts.at(int(place)) for place in places], str)[which]
        return values.astype(shape.dtype).reshape(-1, *shape.shape)

    def drain(self) -> list[dict[str, np.ndarray]]:
        """Each probe's columns so far, leaving the buffer empty."""
        tables = []
        for shapes, start, end in zip(self.templates, self.starts, self.cursors, strict=True):
            edges = [0, *itertools.accumulate(shape.size for shape in shapes.values())]
            rows = self.buffer[start:end].reshape(-1, edges[-1])
            tables.append(
                {
                    name: self._column(rows[:, a:b], shape)
                    for (name, shape), (a, b) in zip(
                        shapes.items(), itertools.pairwise(edges), strict=True
                    )
                }
            )
        self.cursors[:] = self.starts
        return tables
