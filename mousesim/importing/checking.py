"""The one checker, through which a task says what must hold between its columns."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from mousesim.importing.cells import MISSING, NeedsMapping, Sheet, Words, plain
from mousesim.importing.plan import Layout
from mousesim.importing.values import MIN_JUDGED
from mousesim.support.errors import InputError

MAX_EXCEPTIONS = 0.02


class Checker(dict[str, np.ndarray]):
    """Some trials of one table, as an array for each column that it has. A task may change them.

    `format` is the published format that they are in, or None.
    """

    def __init__(self, sheet: Sheet, layout: Layout, mice: Words, sessions: np.ndarray) -> None:
        super().__init__()
        self.sheet, self.layout, self.mice, self.sessions = sheet, layout, mice, sessions
        self.format = layout.format
        self.notes: dict[str, Counter[str]] = defaultdict(Counter)
        self.left_out: dict[str, np.ndarray] = {}

    def __missing__(self, name: str) -> Any:
        raise NeedsMapping(f"{self.sheet.label} has no column {name}")

    def called(self, name: str) -> str:
        """The lab's name for a column."""
        own = self.layout.columns.get(name)
        return self.sheet.names[own[0]] if own else name

    def blank(self, name: str) -> np.ndarray:
        """Which trials have no value in a column, as it was written."""
        return self.sheet.words(self.layout.columns[name][0]).each(lambda w: plain(w) in MISSING)

    def in_session(self, values: np.ndarray) -> np.ndarray:
        """On each trial, the mean of these values over its session."""
        return (np.bincount(self.sessions, values) / np.bincount(self.sessions))[self.sessions]

    def refuse(self, complaint: str) -> None:
        raise NeedsMapping(f"{self.sheet.label}: {complaint}")

    def require(self, name: str, valid: Any, complaint: str) -> None:
        """Stop at the first trial that is not `valid`, with its line and its value of a column."""
        valid = np.asarray(valid, bool) | self._gone()
        if name in self.layout.columns:
            self.sheet.require(self.layout.columns[name][0], valid, complaint)
        elif not valid.all():
            raise InputError(f"{self.sheet.at(int(np.argmin(valid)))}: {name} {complaint}")

    def expect(self, valid: Any, complaint: str) -> None:
        """Stop if over 2% of a table's or a mouse's trials are not `valid`, or half a session's.

        Fewer are a rig's slips, and are counted in a note.
        """
        wrong = ~np.asarray(valid, bool) & ~self._gone()
        if not wrong.any():
            return
        everything = np.zeros(len(wrong), int)
        for groups, share, least in [
            (everything, MAX_EXCEPTIONS, 1),
            (self.mice.codes, MAX_EXCEPTIONS, MIN_JUDGED / 4),
            (self.sessions, 0.5, MIN_JUDGED / 2),
        ]:
            counts, sizes = np.bincount(groups, wrong), np.bincount(groups)
            for group in np.flatnonzero((counts > share * sizes) & (counts >= least)):
                row = int(np.argmax(wrong & (groups == group)))
                whose = f" of {self.mice.values[self.mice.codes[row]]}" * (groups is not everything)
                raise InputError(
                    f"{self.sheet.at(row)}: here and in all in {counts[group]:,.0f} of "
                    f"{sizes[group]:,} trials{whose}, {complaint}; check how they are coded"
                )
        self.note(f"trials are kept although {complaint}", wrong)

    def note(self, text: str, among: np.ndarray | None = None) -> None:
        """Tell the user. With `among`, the text follows the count of those trials."""
        if among is None:
            for mouse in self.mice.values:
                self.notes[mouse][text] = 0
        elif among.any():
            counts = np.bincount(self.mice.codes, among & ~self._gone()).astype(int)
            for code in np.flatnonzero(counts):
                self.notes[self.mice.values[code]][text] += int(counts[code])

    def leave_out(self, among: np.ndarray, why: str) -> None:
        """Skip these trials, and list them in the summary."""
        if among.any():
            self.left_out[why] = among

    def _gone(self) -> Any:
        return np.any([*self.left_out.values()], axis=0)
