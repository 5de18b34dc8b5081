"""Finds a date in a session's label or a file's name, in each order that it could be written in."""

import contextlib
import datetime
import functools
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mousesim.support.errors import InputError

ORDERS = "ymd", "dmy", "mdy"
YEARS = range(1985, 2070)

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_PARTS = {
    "Y": r"((?:19|20)\d\d)",
    "N": r"(\d\d?)",
    "T": r"(\d\d)",
    "D": r"(\d\d?)(?:st|nd|rd|th)?",
    "M": rf"((?:{'|'.join(_MONTHS)})[a-z]{{0,6}})",
    "-": r"(?:[-/._ ]|\. |, )",
    "~": r"[-/._ ,]{0,2}",
}
_SHAPES = {
    "Y-N-N": ["ymd"],
    "Y~M~N": ["ymd"],
    "M~D-Y": ["mdy"],
    "D~M~Y": ["dmy"],
    "N-N-Y": ["dmy", "mdy"],
    "YTT": ["ymd"],
    "TTY": ["dmy", "mdy"],
    "D~M~T": ["dmy"],
    "N-N-T": ORDERS,
    "TTT": ORDERS,
}
_FINDERS = {
    shape: re.compile(r"(?<!\d)" + "".join(map(_PARTS.__getitem__, shape)) + r"(?=\D|$|\d{6}\b)")
    for shape in _SHAPES
}
_TIME = re.compile(
    r"(?:[t_ -]|, | at | / )?(?:(\d\d?)[:h]|(\d\d)[._-]?)(\d\d)(?:[:._-]?(\d\d)(?:[.,](\d+))?)?"
    r"(?!\d) ?([ap]m)?(?:z|[+-]\d\d:?\d\d)?"
)
_WEEKDAY = re.compile(r"\b(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?\b")
_IDENTIFIER = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_EPOCH = datetime.datetime(1970, 1, 1)
_DAY = 86_400
_SERIAL = {  # the range of each kind of number, its unit (s) and its count at 1970
    (31_000, 62_000): (_DAY, 25_569),  # spreadsheets
    (725_000, 756_000): (_DAY, 719_529),  # MATLAB
    (1e9, 3e9): (1, 0),
    (1e12, 3e12): (0.001, 0),
}
_LIFETIME = 3 * 365 * _DAY


class Dated(NamedTuple):
    """`readings` are seconds since 1970 on the local clock, by order. Text surrounds the date."""

    shape: str
    readings: dict[str, float]
    before: str = ""
    after: str = ""

    @property
    def rest(self) -> str:
        text = f"{self.before} {self.after}".strip()
        return text and " ".join(re.findall(r"[^\W_]+", _WEEKDAY.sub("", text)))


def _seconds(parts: Sequence[str], order: str) -> float | None:
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    number = int(year) + (0 if len(year) > 2 else 1900 if int(year) > 69 else 2000)
    with contextlib.suppress(ValueError):
        month_number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
        when = datetime.datetime(number, month_number, int(day))
        return (when - _EPOCH).total_seconds() if number in YEARS and len(year) > 1 else None
    return None


def _clock(text: str) -> tuple[float, str]:
    """The time of day that the text begins with, and what follows."""
    if not (found := _TIME.match(text)):
        return 0, text
    hour, minute = int(found[1] or found[2]), int(found[3])
    hour = hour % 12 + 12 * (found[6] == "pm") if found[6] else hour
    if hour > 23 or minute > 59:
        return 0, text
    return 3600 * hour + 60 * minute + float(f"{found[4] or 0}.{found[5] or 0}"), text[
        found.end() :
    ]


@functools.lru_cache(maxsize=4096)
def find(text: str) -> Dated | None:
    if text[4:8:3] == "--" and text[13:14] == ":":  # the usual spelling of a time on every trial
        with contextlib.suppress(ValueError):
            when = datetime.datetime.fromisoformat(text).replace(tzinfo=None)
            return Dated("Y-N-N", {"ymd": (when - _EPOCH).total_seconds()})
    lower = text.lower()
    if _IDENTIFIER.fullmatch(lower):
        return None
    if re.fullmatch(r"\d+([.,]\d+)?", text):
        number = float(text.replace(",", "."))
        for (low, high), (unit, zero) in _SERIAL.items():
            if low <= number < high:
                return Dated("serial", {"ymd": round((number - zero) * unit, 3)})
    for shape, orders in _SHAPES.items():
        for found in _FINDERS[shape].finditer(lower):
            days = {order: _seconds(found.groups(), order) for order in orders}
            clock, after = _clock(lower[found.end() :])
            if readings := {order: day + clock for order, day in days.items() if day is not None}:
                return Dated(shape, readings, lower[: found.start()], after)
    return None


def day_of_year(text: str) -> int:
    """Of a date without its year, such as 13-Mar, at 31 days a month. 0 for any other text."""
    words = sorted(re.findall(r"\d+|[a-z]+", text.lower()))
    if len(words) == 2 and words[0].isdigit() and words[1][:3] in _MONTHS:
        return 31 * _MONTHS.index(words[1][:3]) + int(words[0])
    return 0


def shown(seconds: float) -> str:
    when = _EPOCH + datetime.timedelta(seconds=seconds)
    return when.strftime("%Y-%m-%d %H:%M" if seconds % _DAY else "%Y-%m-%d")


class Calendar:
    """Learns the order of each spelling from all of an import's dates: 13/03/2024 settles 02/03."""

    def __init__(self, order: str | None) -> None:
        self.order = order
        self.possible: dict[str, set[str]] = {}

    def learn(self, dated: Iterable[Dated | None]) -> None:
        for shape, *orders in {(one.shape, *one.readings) for one in dated if one}:
            self.possible.setdefault(shape, set(ORDERS)).intersection_update(orders)

    def readings(self, dated: Sequence[Dated], texts: Sequence[str], who: str) -> list[list[float]]:
        """Each way to read one mouse's dates. None spans years, if another does not."""
        self.learn(dated)
        shapes = sorted({one.shape for one in dated})
        orders = {shape: sorted(self.possible[shape]) or ORDERS for shape in shapes}
        for one, text in zip(dated, texts, strict=True):
            if self.order and len(ways := _SHAPES.get(one.shape, ())) > 1 and self.order in ways:
                orders[one.shape] = [self.order]
                if self.order not in one.readings:
                    raise InputError(f"{who}: {text!r} is no date in the order {self.order}")
        found = set()
        for picked in itertools.product(*orders.values()):
            order = dict(zip(orders, picked, strict=True))
            own = (one.readings.get(order[one.shape], min(one.readings.values())) for one in dated)
            found.add(tuple(own))
        every = sorted(map(list, found), key=lambda way: (max(way) - min(way), way))
        return [way for way in every if max(way) - min(way) <= _LIFETIME] or every
