"""Prepares a mouse's next trials for the engine."""

from typing import Any

import numpy as np

from mousesim.components.base import Outcome
from mousesim.engine import logit_gradients, stacking
from mousesim.engine.changes import Changes, Setting
from mousesim.engine.freezing import FrozenRule, frozen_rule
from mousesim.engine.idling import can_idle
from mousesim.engine.loop import STACKS, Batch, Rig
from mousesim.engine.phases import chain, together
from mousesim.engine.recorder import Probe, Recorder
from mousesim.engine.seeding import seeded
from mousesim.engine.transfer import Taps
from mousesim.simulation import assembly
from mousesim.simulation.assembled import AssembledMouse
from mousesim.simulation.log import TRIALS


def coming(mouse: AssembledMouse, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sessions and numbers of the next `count` trials, as far as the phase's end."""
    sessions, trials, done = [], [], mouse.trials_done
    for index in range(mouse.sessions_done, len(mouse.plan)):
        if count == 0 or mouse.plan[index].phase != mouse.plan[mouse.sessions_done].phase:
            break
        taken = min(count, mouse.plan[index].trials - done)
        sessions.append(np.full(taken, index + 1))
        trials.append(np.arange(taken) + done + 1)
        count, done = count - taken, 0
    return np.concatenate(sessions), np.concatenate(trials)


def build(
    mouse: AssembledMouse,
    phase: str,
    sessions: np.ndarray,
    trials: np.ndarray,
    earlier: int,
    active: Any,
) -> tuple[Batch, list[str]]:
    """What the engine needs for these trials, and the tables that it will fill."""
    parts, schedule, outcome = mouse.parts(), mouse.schedules[phase], Outcome()
    varying = {v: (*mouse.locate(v), own) for v, own in mouse.varying.items() if v[0] in parts}
    max_ticks = assembly.most_ticks(mouse.task, varying.values())
    mechanisms, streams = mouse.mechanisms, mouse.streams
    logit_gradients.connect(parts, streams, outcome, max_ticks)
    schedules = together(schedule, mouse.schedules.values())
    for part in (*parts.values(), *schedules):
        part.tick = mouse.task.tick
        with seeded([type(part)], mouse.spec.seed, mouse.group, mouse.number, "reserve"):
            assembly.call(part.reserve, max_ticks)
    watched = Taps(assembly.watched(parts.values()))
    freezes = any(plan.freeze for plan in mouse.experimenter.plans.values())
    rig = Rig(
        **{name: part for name, part in parts.items() if name not in mechanisms},
        **{name: stacking.stack(mechanisms, streams, hook) for name, hook in STACKS.items()},
        **schedule._script(sessions - earlier, trials)._asdict(),
        parts=parts,
        frozen_rule=frozen_rule(mouse.learning_rule) if freezes else FrozenRule(),
        outcome=outcome,
        streams=streams,
        inputs=np.zeros(mouse.policy.n_inputs),
        max_ticks=max_ticks,
        watched=watched,
        watched_values=np.zeros(len(watched)),
    )
    mouse.learning_rule.policy_inputs = rig.inputs
    when: dict[str, Any] = {name: (rig, name) for name in ("session", "trial")}
    columns = when | {name: (mouse.task, name) for name in mouse.task.columns}
    for name in ("reward", "n_ticks"):  # a task's own column of such a name is kept beside it
        columns |= {f"task.{name}": columns[name]} if name in columns else {}
        columns[name] = outcome, name
    if any(own._has_forced_trials() for own in mouse.schedules.values()):
        columns.setdefault("forced", (outcome, "forced"))
    probes = {TRIALS: Probe(columns, False, np.ones(len(trials), bool))}
    recorded = []
    for name, recording in mouse.recordings.items():
        if (wanted := recording.selects(phase, sessions, trials)).any():
            per_tick = recording.every == "tick"
            columns = when | ({"tick": (outcome, "n_ticks")} if per_tick else {})
            for variable in recording.variables:
                slot, _, attribute = variable.rpartition(".")
                columns[variable] = parts.get(slot, rig), attribute
            probes[name] = Probe(columns, per_tick, wanted)
            recorded += recording.variables
    rig.idles = can_idle(parts, recorded)
    rig.recorder = Recorder.create(list(probes.values()), max_ticks)
    levels = mouse.levels(phase, sessions, earlier)
    settings = [
        Setting(owner, name, values[min(level, len(values) - 1)], False, levels == level)
        for variable, (owner, name, values) in varying.items()
        if variable not in mouse.fixed
        for level in np.unique(levels[levels >= 0])
    ]
    settings += mouse.experimenter.settings(active, {**parts, "rig": rig})
    batch = Batch(
        rig=rig,
        blocks=chain(schedule, schedules),
        changes=Changes.create(settings, len(trials)),
        sessions=sessions,
        trials=trials,
        earlier_sessions=earlier,
    )
    return batch, list(probes)
