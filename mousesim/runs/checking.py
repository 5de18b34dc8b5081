"""Finds, without simulating, what would stop a mouse from starting."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from mousesim.engine.driver import Engine, logger
from mousesim.scenario import Group, Scenario
from mousesim.scenario.selection import Selection, Span
from mousesim.simulation import batches
from mousesim.simulation.checkpoint import saved_in
from mousesim.simulation.mouse import Mouse
from mousesim.support.errors import InputError

FEW = 100
"""Up to this many mice that differ are all assembled. Of more, the most unlike are."""


def _kinds(spans: Sequence[Span], numbers: np.ndarray) -> list[np.ndarray]:
    """The positions in `numbers`, split by which of the spans hold them."""
    kinds = [np.arange(len(numbers))]
    for span in spans:
        held = span.holds(numbers)
        kinds = [part for k in kinds for part in (k[held[k]], k[~held[k]]) if len(part)]
    return kinds


def _unlike(traits: pd.DataFrame, few: int) -> set[int]:
    """The rows that stand for all: each named value, and the extremes of each number or pair."""
    traits = traits.drop_duplicates()
    if len(traits) <= few:
        return set(traits.index)
    found, scaled = set[int](), []
    for _, values in traits.items():
        if values.dtype.kind not in "if" or values.nunique() <= few:
            found.update(values.drop_duplicates().index)
        if values.dtype.kind in "if" and values.nunique() > 1:
            scaled.append(((values - values.mean()) / values.std()).to_numpy())
    pairs = itertools.combinations(scaled if few > 1 else (), 2)
    for line in itertools.chain(scaled, (a + sign * b for a, b in pairs for sign in (1, -1))):
        found.update(traits.index[[line.argmin(), line.argmax()]])
    return found


def _numbers(group: Group, drawn: pd.DataFrame, covering: list[Selection], few: int) -> list[int]:
    """The mice to assemble. `drawn` has the group's rows of `mice.parquet`."""
    traits = drawn.drop(columns="mouse").reset_index(drop=True)
    if group.start_from is not None and group.start_from.is_dir():
        start = group.start_from
        saved = saved_in(start, start.stat().st_mtime_ns, group.name, group.size)
        traits["bytes"] = [path.stat().st_size for path in saved]
        traits["file"] = traits.index if group.size <= few else 0
    kinds = _kinds([selection.mice for selection in covering], np.arange(group.size) + 1)
    return sorted({int(row) + 1 for rows in kinds for row in _unlike(traits.iloc[rows], few)})


def _occasions(mouse: Mouse, phase: str, own: list[Selection]) -> Iterator[tuple[int, int]]:
    """A session and a trial of the phase, for each set of these selections that acts together."""
    own = [selection for selection in own if selection.phases is None or phase in selection.phases]
    sessions = np.array([i for i, planned in enumerate(mouse.plan, 1) if planned.phase == phase])
    for alike in _kinds([selection.sessions for selection in own], sessions):
        longest = max(sessions[alike], key=lambda session: mouse.plan[session - 1].trials)
        spans = [selection.trials for selection in own if selection.trials != Span()]
        trials = np.arange(mouse.plan[longest - 1].trials if spans else 1) + 1
        yield from ((longest, trials[rows[0]]) for rows in _kinds(spans, trials))


def _rehearse(mouse: Mouse, selections: dict[str, Selection]) -> set[str]:
    """Prepare each sort of trial that the mouse will meet, and name the selections that act."""
    own = {name: s for name, s in selections.items() if s.covers(mouse.group, mouse.number)}
    met, experimenter = set[str](), mouse.experimenter
    for phase in dict.fromkeys(planned.phase for planned in mouse.plan):
        for occasion in _occasions(mouse, phase, list(own.values())):
            session, trial = np.array(occasion)[:, None]
            met.update(name for name, s in own.items() if s.selects(phase, session, trial)[0])
            active = {
                name: plan.selects(phase, session, trial) & (plan.fraction > 0)
                for name, plan in experimenter.plans.items()
            }
            try:
                with experimenter.acting(active, mouse.parts()):
                    batches.build(mouse, phase, session, trial, 0, active)
            except MemoryError as error:
                raise InputError(
                    f"a trial of {mouse.name} does not fit in memory ({error}); record less on "
                    "each tick, or shorten the time-out"
                ) from None
    return met


def check(
    scenario: Scenario,
    drawn: pd.DataFrame,
    engine: Engine | None = None,
    quiet: bool = False,
    few: int = FEW,
) -> None:
    """Assemble mice of each group, to find what the scenario alone does not show.

    `drawn` is `drawn_parameters(scenario)`. With an `engine`, each group is compiled too.
    """
    selections: dict[str, Selection] = {
        f"{section}.{name}": selection
        for section in ("record", "interventions")
        for name, selection in getattr(scenario, section).items()
    }
    for name, s in selections.items():
        if max(max(span.first, span.step) for span in (s.mice, s.sessions, s.trials)) >= 2**62:
            raise scenario.error([(tuple(name.split(".")), "'first' or 'step' is too large")])
    met, start = set[str](), 0
    for group in scenario.cohort:
        covering = [s for s in selections.values() if s.groups is None or group.name in s.groups]
        rows, start = drawn[start : start + group.size], start + group.size
        for number in sorted({1, *_numbers(group, rows, covering, few)}):
            mouse = Mouse(None, scenario, group=group.name, number=number, engine=engine)
            met |= _rehearse(mouse, selections)
            if engine and number == 1:
                mouse.compile()
    for name in (name for name in selections if name not in met):
        if name.startswith("interventions"):
            raise InputError(f"{name} selects no trial of any mouse")
        if not quiet:
            logger.warning("%s selects no trial of any mouse, so it will be empty.", name)
