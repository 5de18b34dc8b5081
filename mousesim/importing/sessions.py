"""Parts one mouse's trials into sessions, and puts those in the order in which they were run."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mousesim.importing import dates
from mousesim.importing.cells import Words
from mousesim.importing.labels import JOINED
from mousesim.support.errors import InputError

_HOUR, _DAY = 3600, 86_400
_PAUSES = _HOUR, 6 * _HOUR
"""Where each trial has a time, the pause that ends a session: without a label, and with one."""

_APART = "\n"


@dataclass
class Session:
    """`when` is in seconds. `label` is the rest of what tells it, and `written` is all of that."""

    rows: np.ndarray
    origin: int
    label: str
    written: str
    when: float | None = None
    number: int = 0


@functools.lru_cache(maxsize=4096)
def natural(label: str) -> tuple[Any, ...]:
    """Sorts day2 before day10."""
    parts = re.split(r"(^-\d+|\d+)", re.sub(r"(?!^-\d)[^\w+]|_", " ", label.casefold()))
    return tuple(int(part) if i % 2 else part.strip() for i, part in enumerate(parts))


def _counts_up(labels: Sequence[str]) -> bool:
    """Whether the labels differ only in numbers that count. 13/3 and 2/4 may be dates."""
    if len({label.count(JOINED) for label in labels}) > 1:
        return False
    for parts in zip(*(label.split(JOINED) for label in labels), strict=True):
        keys = {natural(part) for part in parts}
        if len({key[::2] for key in keys}) > 1:
            return False
        varying = sum(len(set(own)) > 1 for own in zip(*keys, strict=True))
        if varying > 1 and not all(next(iter(keys))[:-1:2]):
            return False
    return True


def _are_numbers(labels: Sequence[str]) -> bool:
    small = all(re.fullmatch(r"[0-9]{1,4}", label) for label in labels)
    return small and len({*map(int, labels)}) == len(labels)


@dataclass
class Diary:
    """One mouse's rows. `trial` is NaN where none is given, and `content` sums some rows up.

    `origins` has the label of each origin, and its name as a session. `order` is the mapping's.
    """

    mouse: str
    origin: np.ndarray
    trial: np.ndarray
    origins: Callable[[int], tuple[str, str]]
    content: Callable[[np.ndarray], bytes]
    calendar: dates.Calendar
    order: Sequence[str]
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    dated: bool = True  # false if the dates are good for the order alone
    numbered: bool = True  # false if the labels are not the lab's numbers for sessions

    def sessions(self, labels: Words, days: Words) -> list[Session]:
        """In order, each with its `number`."""
        found = self._once(self._merged(self._parted(labels, days)))
        keys = {(one.when, natural(one.label)) for one in found}
        if found[0].when is None and (len(keys) < len(found) or not all(s.label for s in found)):
            found = self._by_file(found)
        found = self._ordered(found)
        own = [one.label for one in found]
        keep = self.numbered and _are_numbers(own) and sorted(own, key=int) == own
        for place, one in enumerate(found, 1):
            one.number = int(one.label) if keep else place
        return found

    def _times(self, texts: list[str], settled: bool) -> tuple[list[float], list[str]] | None:
        """When each text says, and what else it says. None if they are not dates.

        If their order is `settled` by other means, dates that leave it open are set aside.
        """
        dated = [dates.find(text) for text in texts]
        known = [one for one in dated if one]
        if len(known) < len(texts):
            whole = [t for t, one in zip(texts, dated, strict=True) if one and not one.rest]
            if not settled and not self.order and any(not text.isdigit() for text in whole):
                raise InputError(
                    f"{self.mouse} has a session {texts[dated.index(None)]!r}, which is no date, "
                    f"beside {whole[0]!r}. Correct it, or list the mapping's sessions in order"
                )
            return None
        first, *others = self.calendar.readings(known, texts, self.mouse)
        ranks = np.unique(first, return_inverse=True)[1]
        for other in others:
            if (moved := np.unique(other, return_inverse=True)[1] != ranks).any():
                if settled or self.order:
                    return None
                row = int(np.argmax(moved & (np.array(first) != other)))
                raise InputError(
                    f"{self.mouse}'s session {texts[row]!r} could be {dates.shown(first[row])} or "
                    f"{dates.shown(other[row])}, as dates may have the year, day or month first, "
                    "and that changes the order. Set date_order to ymd, dmy or mdy in the mapping"
                )
        if others:
            self.dated = False
            self.notes.append("the dates are in the same order however read; date_order shows them")
        return first, [one.rest for one in known]

    def _parted(self, labels: Words, days: Words) -> list[Session]:
        """The rows of each label and time, in each origin."""
        both = labels.map(lambda word: word or _APART).join(days, "\0")
        pairs = [text.partition("\0") for text in both.values]
        own, texts = [label.strip() for label, _, _ in pairs], [day for _, _, day in pairs]
        written = [JOINED.join(filter(None, pair)) for pair in zip(texts, own, strict=True)]
        if timed := self._times(texts, _are_numbers(own)):
            self.numbered = all(own)
            own = [label or rest for label, rest in zip(own, timed[1], strict=True)]
        else:
            own = own if all(own) and len(set(own)) == len(own) else written
            if timed := self._times(own, False):
                own, self.numbered = timed[1], False
        when = np.array(timed[0] if timed else np.zeros(len(own)))[both.codes]
        names = Words(both.codes, own).map(str).map(lambda word: repr(natural(word))).codes
        order = np.lexsort((when, names, self.origin))
        steps = np.diff(when[order])
        apart = (np.diff(names[order]) != 0) | (np.diff(self.origin[order]) != 0)
        gaps = steps[~apart & (steps > 0)]
        pause = 0
        if len(gaps) >= len(order) / 3 or (len(gaps) > 3 and np.median(gaps) <= 120):
            pause = _PAUSES[all(own)]  # each trial has its time
            apart |= (steps > 0) & (self.trial[order][1:] <= self.trial[order][:-1])
        parts = np.split(order, np.flatnonzero(apart | (steps > pause)) + 1)
        if len(parts) > max(len(order) / 2, 20):
            raise InputError(
                f"{self.mouse} would have {len(parts):,} sessions in {len(order):,} trials, such "
                f"as {written[0]!r}. Name the session's column in the mapping, or give it as null"
            )
        found = []
        for rows in sorted(parts, key=lambda rows: rows.min()):
            code, start = both.codes[rows[0]], float(when[rows[0]]) if timed else None
            found.append(Session(rows, int(self.origin[rows[0]]), own[code], written[code], start))
        return found

    def _merged(self, parts: list[Session]) -> list[Session]:
        """A session may go on in another file, if its trials' numbers do."""
        found: dict[Any, list[Session]] = defaultdict(list)
        for part in parts:
            alike = found[part.when, natural(part.label)]
            if alike and part.written:
                rows = np.append(alike[-1].rows, part.rows)
                numbers = self.trial[rows]
                if not np.isnan(numbers).any() and len(np.unique(numbers)) == len(rows):
                    alike[-1].rows = rows
                    continue
            alike.append(part)
        return [*itertools.chain(*found.values())]

    def _once(self, sessions: list[Session]) -> list[Session]:
        """Without copies: the same trials of the same day or label, in another file."""
        if len({one.origin for one in sessions}) == 1:
            return sessions
        seen, kept = defaultdict[Any, list[Session]](list), []
        for one in sessions:
            name = one.label or self.origins(one.origin)[1]
            day = natural(name) if one.when is None else one.when // _DAY
            alike = seen[day, self.content(one.rows)]
            if first := next((other for other in alike if _is_copy(one, other)), None):
                places = [self.origins(session.origin)[0] for session in (one, first)]
                what = f"session {one.written}" if one.written else "it"
                self.skipped.append(f"{places[0]}: {what} is in {places[1]} too")
            else:
                alike.append(one)
                kept.append(one)
        return kept

    def _by_file(self, sessions: list[Session]) -> list[Session]:
        """Where labels are missing or come again, the files' names must tell the sessions apart."""
        names = [self.origins(one.origin)[1] for one in sessions]
        if len(sessions) == 1:
            dated = dates.find(names[0])
            sure = dated and len(dated.readings) == 1 and not names[0].isdigit()
            return [
                replace(sessions[0], when=min(dated.readings.values()) if dated and sure else None)
            ]
        self.numbered = False
        if len(set(names)) == len(names):
            timed = self._times(names, False)
            if timed or _counts_up(names) or self.order:
                times: Sequence[float | None] = timed[0] if timed else [None] * len(names)
                own = zip(sessions, names, times, strict=True)
                return [
                    replace(one, label=name, written=name, when=when) for one, name, when in own
                ]
        first, *_, last = (self.origins(i)[0] for i in sorted(one.origin for one in sessions))
        raise InputError(
            f"{first} and {last} both hold mouse {self.mouse!r}, and their sessions cannot be put "
            "in order. Give the mapping a column of dates, or a path with {date} or {session}"
        )

    def _ordered(self, sessions: list[Session]) -> list[Session]:
        labels = [one.label for one in sessions]
        if self.order:
            places = {natural(label): place for place, label in enumerate(self.order)}
            for one in (one for one in sessions if natural(one.written) not in places):
                raise InputError(f"the mapping's sessions lack {one.written!r}, of {self.mouse}")
            return sorted(sessions, key=lambda one: places[natural(one.written)])
        if sessions[0].when is not None:
            ties = _counts_up(labels)
            return sorted(
                sessions,
                key=lambda s: (s.when, natural(s.label) * ties, natural(self.origins(s.origin)[1])),
            )
        if all(re.fullmatch(r"-?\d+(\.\d+)?", label) for label in labels):
            return sorted(sessions, key=lambda one: float(one.label))
        if _counts_up(labels):
            return sorted(sessions, key=lambda one: natural(one.label))
        families = defaultdict(list)
        for label in labels:
            families[natural(label)[::2]].append(label)
        against = any(
            _counts_up(own) and own != sorted(own, key=natural) for own in families.values()
        )
        if all(days := [dates.day_of_year(label) for label in labels]):  # a new year may come once
            falls = np.count_nonzero(np.diff([*days, days[0]]) < 0)
            against = bool(falls > 1 or max(np.diff(days) % 372) > 186)
        if against or len({one.origin for one in sessions}) > 1:
            raise InputError(
                f"{self.mouse}'s sessions have no full dates, and their names give no order. "
                f"List them in order in the mapping, as in 'sessions: [{', '.join(labels[:20])}]'"
            )
        self.notes.append(
            "the sessions have no full dates or numbers, and are in the table's order"
        )
        return sessions


def _is_copy(one: Session, other: Session) -> bool:
    """Of two that have the same trials. One copy may have the time of day that the other lacks."""
    if one.when is None or other.when is None:
        return one.origin != other.origin
    same = one.when == other.when and natural(one.label) == natural(other.label)
    return one.origin != other.origin and (same or bool(one.when % _DAY) != bool(other.when % _DAY))
