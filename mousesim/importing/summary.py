"""What an import read, laid out so that a person can see whether it is right."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mousesim.components.task import Task
from mousesim.importing.mice import RealMouse

MAX_ROWS, MAX_LEVELS, MAX_LINES = 40, 21, 12
"""What is printed of a list of mice, of a condition's values, and of notes or what was skipped."""

_BINS = 8


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def _table(rows: pd.DataFrame, most: int | None) -> str:
    columns = [[str(name), *map(str, own.to_list()[:most])] for name, own in rows.items()]
    shown = [(own, max(map(len, own))) for own in columns if any(own[1:])]
    lines = zip(*([cell.rjust(width) for cell in own] for own, width in shown), strict=True)
    text = "\n".join(map("  ".join, lines))
    return text + (f"\nand {len(rows) - most:,} more" if most and len(rows) > most else "")


def _lines(title: str, lines: Sequence[str], most: int | None) -> list[str]:
    """Where not all fit, one of each kind goes first."""
    if most and len(lines) > most:
        seen, ranks = Counter[str](), []
        for line in lines:
            seen[kind := line.rpartition(": ")[2]] += 1
            ranks.append(seen[kind])
        kept = sorted(np.argsort(ranks, kind="stable")[:most])
        lines = [*(lines[i] for i in kept), f"and {len(lines) - most:,} more, in summary.txt"]
    return ["\n  ".join([f"{title}:", *lines])] if lines else []


def _share(part: Any, whole: Any) -> list[str]:
    return [f"{a / b:.1%}" if b else "" for a, b in zip(part, whole, strict=True)]


class Summary:
    """Gathers each mouse's counts, and keeps none of its trials."""

    def __init__(self, task: type[Task]) -> None:
        self.task, needs = task, task.needs()
        self.outcomes = [
            n for n in task.columns_with("outcome") if n in needs and needs[n].kind != "text"
        ]
        self.sided = [
            n
            for n in task.columns_with("choice")
            if n in needs and needs[n].kind in ("side", "choice")
        ]
        self.counts = ["trials", *["rightward", "no_choice"] * len(self.sided), *self.outcomes]
        self.mice: list[dict[str, Any]] = []
        self.sessions: list[dict[str, Any]] = []
        self.notes: dict[str, Counter[str]] = {}
        self.levels: dict[str, dict[Any, np.ndarray]] = defaultdict(dict)

    def add(self, mouse: RealMouse) -> None:
        trials, who = mouse.trials, {"mouse": mouse.name, "group": mouse.group}
        counts, answered = [np.ones(len(trials))], np.ones(len(trials), bool)
        for name in self.sided:
            answered = (choices := trials[name].to_numpy()) != 0
            counts += [choices == 1, ~answered]
        counts += [np.nan_to_num(trials[name].to_numpy().astype(float)) for name in self.outcomes]
        each = np.array(counts, float)
        times = np.full(len(trials), np.nan)
        for name in self.task.columns_with("time"):
            times = np.where(answered, trials[name].to_numpy(), np.nan)

        def measures(rows: slice) -> dict[str, Any]:
            sums = [int(total) if total.is_integer() else total for total in each[:, rows].sum(1)]
            own = np.sort(times[rows][times[rows] > 0])
            median = (own[len(own) // 2] + own[(len(own) - 1) // 2]) / 2 if len(own) else np.nan
            return dict(zip(self.counts, sums, strict=True)) | {"median_time": median}

        edges = np.flatnonzero(np.diff(trials["session"].to_numpy(), prepend=-1, append=-1))
        for session, start, end in zip(mouse.sessions, edges[:-1], edges[1:], strict=True):
            phase = {"phase": trials["phase"][start].as_py()}
            self.sessions.append(who | session | phase | measures(slice(start, end)))
        self.mice.append(who | {"sessions": len(mouse.sessions)} | measures(slice(None)))
        self.notes[mouse.name] = mouse.notes
        for name in {*self.task.columns_with("condition"), "intervention"} & {*trials.column_names}:
            self._add_levels(name, trials[name].to_numpy(), each)

    def _add_levels(self, name: str, values: np.ndarray, each: np.ndarray) -> None:
        codes, levels = pd.factorize(values, use_na_sentinel=False)
        if levels.dtype.kind == "f" and len(levels) > 10 * MAX_LEVELS:  # it is continuous
            mantissas, exponents = np.frexp(values)
            codes, levels = pd.factorize(np.ldexp(mantissas.round(3), exponents))
        sums = np.array([np.bincount(codes[codes >= 0], own[codes >= 0]) for own in each]).T
        for level, own in zip(levels, sums, strict=True):
            if not pd.isna(level):
                self.levels[name][level] = self.levels[name].get(level, 0) + own

    def headline(self, place: str) -> str:
        totals = pd.DataFrame(self.mice)[self.counts].sum()
        said = [counted(len(self.sessions), "session"), counted(int(totals.iloc[0]), "trial")]
        said += [f"{count:,.0f} {name.replace('_', ' ')}" for name, count in totals[1:].items()]
        return f"{counted(len(self.mice), 'mouse', 'mice')} in {place}: {', '.join(said)}"

    def _shown(self, table: pd.DataFrame) -> pd.DataFrame:
        """Counts as shares. Those of choices and outcomes are of the answered trials."""
        answered = table.trials - table.get("no_choice", 0)
        shown = {"trials": [f"{count:,.0f}" for count in table.trials]}
        for name in self.counts[:0:-1]:
            whole = table.trials if name == "no_choice" else answered
            shown[name.replace("_", " ")] = _share(table[name], whole)
        if "median_time" in table:
            shown["median time"] = ["" if np.isnan(t) else f"{t:.2f} s" for t in table.median_time]
        kept = table.drop(columns=[*self.counts, "median_time"], errors="ignore")
        return kept.assign(**shown)

    def _by_level(self, name: str) -> pd.DataFrame:
        table = pd.DataFrame.from_dict(self.levels[name], "index", columns=self.counts).sort_index()
        numeric = table.index.dtype.kind in "iuf"
        if numeric and len(table) > MAX_LEVELS:
            parts = [table.iloc[rows] for rows in np.array_split(np.arange(len(table)), _BINS)]
            spans = {f"{p.index[0]:.3g} to {p.index[-1]:.3g}": p.sum() for p in parts}
            table, numeric = pd.DataFrame(spans).T, False
        labels = [f"{level:g}" if numeric else str(level) or "none" for level in table.index]
        return self._shown(table.set_axis(labels).rename_axis(name).reset_index())

    def remarks(self) -> list[str]:
        """Each note once: with its count of trials, or the mice that it is about."""
        whose: dict[str, list[str]] = defaultdict(list)
        for mouse, own in self.notes.items():
            for text in own:
                whose[text].append(mouse)
        lines = []
        for text, mice in whose.items():
            count = sum(self.notes[mouse][text] for mouse in mice)
            some = ", ".join(mice[:3]) + f" and {len(mice) - 3:,} more" * (len(mice) > 3)
            said = f"{count:,} {text}" if count else text
            lines.append(said if len(mice) == len(self.mice) else f"{some}: {said}")
        return lines

    def text(self, place: str, read_as: Sequence[str], skipped: Sequence[str], brief: bool) -> str:
        """`brief` cuts long lists short."""
        rows, lines = (MAX_ROWS, MAX_LINES) if brief else (None, None)
        mice, sessions = pd.DataFrame(self.mice), pd.DataFrame(self.sessions)
        days = sessions.date.str[:10].where(sessions.date != "", sessions.label.str[:24])
        spans = days.groupby(sessions.mouse, sort=False).agg(["first", "last"])
        mice.insert(3, "first", spans["first"].to_numpy())
        mice.insert(4, "last", spans["last"].to_numpy())
        parts = [self.headline(place), *_lines("Read as", [*filter(None, read_as)], lines)]
        parts.append(_table(self._shown(mice), rows))
        if len(mice) < len(sessions) <= (MAX_LINES if brief else np.inf):
            listed = sessions.drop(columns=["group", "source"] if brief else "group")
            listed["label"] = listed.label.mask(
                listed.label.isin({*listed.date, *listed.session.astype(str)}), ""
            )
            parts.append(_table(self._shown(listed), None))
        names = [*self.task.columns_with("condition"), "intervention"]
        parts += [_table(self._by_level(n), rows) for n in names if len(self.levels.get(n, ())) > 1]
        parts += _lines("Notes", self.remarks(), lines) + _lines("Skipped", skipped, lines)
        return "\n\n".join(parts)
