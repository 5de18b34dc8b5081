"""Brings times to seconds, and stops at those that look like another unit or like no time."""

from pathlib import PurePath

import numpy as np

from mousesim.importing.cells import NeedsMapping
from mousesim.importing.checking import Checker
from mousesim.importing.mapping import ONSET
from mousesim.importing.values import MIN_JUDGED
from mousesim.scenario import document
from mousesim.support.errors import InputError

LONG, SHORT = 60.0, 0.02
"""A median past either (s) is taken for a mistake in the unit."""

_STAND_INS = 99, 999, 9999, 99999, 999999, 99.9, 99.99, 999.9, 999.99


class Clock:
    """Remembers, through an import, whether any mouse's times were ordinary and any were long."""

    def __init__(self) -> None:
        self.ordinary, self.long = False, ""

    def seconds(self, trials: Checker, name: str, answered: np.ndarray) -> np.ndarray:
        written, mice = trials[name], trials.mice
        units = {key.casefold(): unit for key, unit in trials.layout.mapping.time_unit.items()}
        file = PurePath(trials.sheet.label.partition(", ")[0].casefold())
        own = mice.map(lambda m: next(filter(units.get, [m.casefold(), file.name, file.stem]), ""))
        in_ms = own.each(lambda key: units.get(key or "*") == "ms")
        scale = np.where(in_ms, 1000, 1)
        if trials.layout.mapping.no_time is None and ONSET not in trials:
            _require_real(trials, name, written / scale, answered)
        times = (written - trials.get(ONSET, 0)) / scale
        timed = answered & (times > 0)
        doubted = timed & own.each(lambda key: not key)
        long, short = times > LONG, (times < SHORT) & in_ms
        for groups, least in [(mice.codes, 1), (trials.sessions, MIN_JUDGED)]:
            sizes = np.bincount(groups, doubted)
            for odd in (short, long):
                mostly = (np.bincount(groups, doubted & odd) > sizes / 2) & (sizes >= least)
                if mostly.any():
                    among = doubted & (groups == np.argmax(mostly))
                    message = _other_unit(trials, name, times[among] * scale[among], among)
                    if odd is short or not units:
                        raise (InputError if units else NeedsMapping)(message)
                    self.long = self.long or message
                self.ordinary |= odd is long and bool((~mostly & (sizes >= least)).any())
        if self.long and self.ordinary:
            raise InputError(self.long)
        return np.asarray(times)


def _other_unit(trials: Checker, name: str, written: np.ndarray, among: np.ndarray) -> str:
    row, median = int(np.argmax(among)), np.median(written)
    mouse, (unit, other) = trials.mice.values[trials.mice.codes[row]], ("s", "ms")
    unit, other = (other, unit) if median > LONG else (unit, other)
    return (
        f"{trials.sheet.at(row)}: from here, {mouse}'s median {trials.called(name)} is {median:g}, "
        f"which looks like {unit}. Set 'time_unit: {unit}' in the mapping, or for one mouse or "
        f"file alone, 'time_unit: {document.dump({mouse: unit, '*': other}).strip()}'. If it "
        f"is a time on a clock, name the stimulus's as {ONSET} under columns"
    )


def _require_real(trials: Checker, name: str, seconds: np.ndarray, answered: np.ndarray) -> None:
    """A number such as 999 is no time if it is far out, far too common, or only on misses."""
    written = trials[name]
    for value in (value for value in _STAND_INS if value <= np.nanmax(written, initial=0)):
        if not (at := written == value).any():
            continue
        near = written[(np.abs(written - value) < value / 4) & ~at]
        commonest = np.unique(near, return_counts=True)[1].max(initial=0)
        far = seconds[at][0] > LONG and value > 10 * np.nanmedian(np.append(written[~at], 0))
        if far or at.sum() > 3 * commonest + 1 or not answered[at].any():
            complaint = (
                f"looks like a mark for no time. Set 'no_time: [{value:g}]' in the mapping, or "
                "'no_time: []' if it is a real time"
            )
            trials.require(name, ~at, complaint)
