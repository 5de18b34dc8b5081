"""Sets checked trials aside by mouse, in files, so that memory holds one piece or one mouse."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mousesim.importing.cells import Words
from mousesim.importing.checking import Checker
from mousesim.importing.extras import common_type
from mousesim.support.errors import InputError

MAX_MICE = 100_000
MAX_TRIALS = 10_000_000
"""For one mouse."""


@dataclass
class Held:
    """What is known of a mouse. `groups` gives the column that named each of them."""

    names: set[str] = field(default_factory=set)
    groups: dict[str, str] = field(default_factory=dict)
    batches: list[tuple[Path, int]] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)
    trials: int = 0


class Store:
    """Names of mice and of groups are the same whatever their letter case."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.pieces = folder, 0
        self.mice: dict[str, Held] = {}
        self.groups: dict[str, str] = {}
        self.types: dict[str, Any] = {}

    def add(self, table: Any, kept: np.ndarray, trials: Checker, groups: Words | None) -> None:
        mice, self.pieces = trials.mice, self.pieces + 1
        for one in table.schema:
            self.types[one.name] = common_type(self.types.get(one.name, pa.null()), one.type)
        order = np.flatnonzero(kept)[np.argsort(mice.codes[kept], kind="stable")]
        parts = np.split(order, np.flatnonzero(np.diff(mice.codes[order])) + 1)
        with pa.ipc.new_file(str(path := self.folder / str(self.pieces)), table.schema) as file:
            for batch, rows in enumerate(parts):
                name = mice.values[mice.codes[rows[0]]]
                held = self.mice.setdefault(name.casefold(), Held())
                part = table if len(rows) == len(table) else table.take(rows)
                file.write_batch(pa.record_batch([c.combine_chunks() for c in part], table.schema))
                held.batches.append((path, batch))
                held.names.add(name)
                held.notes.update(trials.notes[name])
                held.trials += len(rows)
                for word in (
                    [groups.values[i] for i in np.unique(groups.codes[rows])] if groups else ()
                ):
                    group = self.groups.setdefault(word.casefold(), word)
                    held.groups[group] = trials.called("group")
                if len(self.mice) > MAX_MICE or held.trials > MAX_TRIALS:
                    raise InputError(
                        f"{trials.sheet.label}: an import takes at most {MAX_MICE:,} mice, and "
                        f"{MAX_TRIALS:,} trials of each"
                    )

    def table(self, held: Held) -> Any:
        """A mouse's pieces, with every column that any piece has."""
        parts = []
        for path, place in held.batches:
            with pa.OSFile(str(path)) as file:
                batch = pa.ipc.open_file(file).get_batch(place)
            own = dict(zip(batch.schema.names, batch.columns, strict=True))
            columns = {
                name: own.get(name, pa.nulls(len(batch))).cast(kind, safe=False)
                for name, kind in self.types.items()
            }
            parts.append(pa.table(columns))
        return pa.concat_tables(parts).combine_chunks()
