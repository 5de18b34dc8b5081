"""Finds, without simulating, what would stop a mouse from starting."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from mousesim.components import inspection
from mousesim.engine.driver import Engine, logger
from mousesim.scenario import Group, Scenario
from mousesim.scenario.selection import Selection, Span
from mousesim.simulation import batches, drawing
from mousesim.simulation.checkpoint import saved_in
from mousesim.simulation.lone import LoneMouse
from mousesim.support.errors import InputError

FEW = 100
"""Up to this many mice that differ are all assembled. Of more, the most unlike are."""

_BEFORE_TRIALS = "setup", "reserve", "max_ticks", "inputs", "n_actions", "session_lengths"


def _kinds(spans: Sequence[Span], numbers: np.ndarray) -> list[np.ndarray]:
    """The positions in `numbers`, split by which of the spans hold them."""
    kinds = [np.arange(len(numbers))]
    for span in spans:
        held = span.holds(numbers)
        kinds = [part for k in kinds for part in (k[held[k]], k[~held[k]]) if len(part)]
    return kinds


def _unlike(traits: dict[str, np.ndarray], few: int) -> set[int]:
    """The rows that stand for all: each named value, and the extremes of each number or pair."""
    kinds = {
        name: np.unique(v, return_index=True, return_inverse=True) for name, v in traits.items()
    }
    if all(len(values) <= few for values, *_ in kinds.values()):
        codes = np.array([inverse for *_, inverse in kinds.values()])
        if len(rows := np.unique(codes, axis=1, return_index=True)[1]) <= few:
            return set(rows)
    found, scaled = set[int](), []
    for name, values in traits.items():
        distinct, firsts, _ = kinds[name]
        is_number = values.dtype.kind in "if"
        found.update(firsts[[0, -1]] if is_number and len(distinct) > few else firsts)
        if is_number and len(distinct) > 1 and few > 1:
            scaled.append((values - values.mean()) / values.std())
    for line in (a + sign * b for a, b in itertools.combinations(scaled, 2) for sign in (1, -1)):
        found.update([line.argmin(), line.argmax()])
    return found


def _traits(scenario: Scenario, group: Group) -> dict[str, np.ndarray]:
    """What differs between a group's mice and could keep one from starting."""
    read = inspection.mentioned([recipe.cls for _, recipe in group.recipes()], _BEFORE_TRIALS)
    drawn = drawing.drawn_in(scenario, group, None if read & inspection.REFLECTION else read)
    return {
        str(keys): np.array(cells if set(map(type, cells)) <= {int, float} else [*map(repr, cells)])
        for keys, cells in drawn.items()
    }


def _numbers(scenario: Scenario, group: Group, covering: list[Selection], few: int) -> list[int]:
    """The mice to assemble."""
    traits = _traits(scenario, group) | {"group": np.zeros(group.size)}
    if group.start_from is not None and group.start_from.is_dir():
        start = group.start_from
        saved = saved_in(start, start.stat().st_mtime_ns, group.name, group.size)
        traits["bytes"] = np.array([path.stat().st_size for path in saved])
        traits["file"] = np.arange(group.size) * (group.size <= few)
    return sorted(
        int(rows[row]) + 1
        for rows in _kinds([selection.mice for selection in covering], np.arange(group.size) + 1)
        for row in _unlike({name: v[rows] for name, v in traits.items()}, few)
    )


def _occasions(mouse: LoneMouse, phase: str, own: list[Selection]) -> Iterator[tuple[int, int]]:
    """A session and a trial of the phase, for each set of these selections that acts together."""
    own = [selection for selection in own if selection.phases is None or phase in selection.phases]
    sessions = np.array([i for i, planned in enumerate(mouse.plan, 1) if planned.phase == phase])
    for alike in _kinds([selection.sessions for selection in own], sessions):
        longest = max(sessions[alike], key=lambda session: mouse.plan[session - 1].trials)
        spans = [selection.trials for selection in own if selection.trials != Span()]
        trials = np.arange(mouse.plan[longest - 1].trials if spans else 1) + 1
        yield from ((longest, trials[rows[0]]) for rows in _kinds(spans, trials))


def _rehearse(mouse: LoneMouse, selections: dict[str, Selection]) -> set[str]:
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
    scenario: Scenario, engine: Engine | None = None, quiet: bool = False, few: int = FEW
) -> None:
    """Assemble mice of each group, to find what the scenario alone does not show.

    With an `engine`, each group is compiled too.
    """
    selections: dict[str, Selection] = {
        f"{section}.{name}": selection
        for section in ("record", "interventions")
        for name, selection in getattr(scenario, section).items()
    }
    for name, s in selections.items():
        if max(max(span.first, span.step) for span in (s.mice, s.sessions, s.trials)) >= 2**62:
            raise scenario.error([(tuple(name.split(".")), "'first' or 'step' is too large")])
    met = set[str]()
    for group in scenario.cohort:
        covering = [s for s in selections.values() if s.groups is None or group.name in s.groups]
        for number in sorted({1, *_numbers(scenario, group, covering, few)}):
            mouse = LoneMouse(scenario, group.name, number, engine)
            met |= _rehearse(mouse, selections)
            if engine and number == 1:
                mouse.compile()
    for name in (name for name in selections if name not in met):
        if name.startswith("interventions"):
            raise InputError(f"{name} selects no trial of any mouse")
        if not quiet:
            logger.warning("%s selects no trial of any mouse, so it will be empty.", name)
