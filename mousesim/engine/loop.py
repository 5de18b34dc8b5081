"""The trial loop. The Python engine calls these methods; the compiled engine compiles them."""

import math
from typing import Any

import numpy as np

from mousesim.components import Attention, Belief, LearningRule, Plant, Policy, Sensor
from mousesim.components.base import Declared, Outcome, Scratch, State
from mousesim.components.task import Task
from mousesim.engine.changes import Changes
from mousesim.engine.freezing import FrozenRule
from mousesim.engine.phases import Schedules
from mousesim.engine.recorder import Recorder
from mousesim.engine.stacking import BadValue, Stack
from mousesim.engine.streams import Streams
from mousesim.engine.transfer import Taps, copy_taps

STACKS = {
    "mechanisms": "",
    "on_session": "start_session",
    "on_trial": "start_trial",
    "on_outcome": "end_trial",
    **{hook: hook for hook in ("on_attention", "on_stimulus", "on_evidence")},
}
"""The rig's stacks of mechanisms, and the hook that those in each have."""


class Rig(Declared):
    """One mouse at one task."""

    policy: Policy  # first, since its mechanisms may link to any of the others
    sensor: Sensor
    attention: Attention
    plant: Plant
    belief: Belief
    learning_rule: LearningRule
    frozen_rule: FrozenRule  # takes the learning rule's place while it is frozen
    task: Task
    parts: Any  # all of those and the mechanisms, by name
    mechanisms: Stack
    on_session: Stack
    on_trial: Stack
    on_attention: Stack
    on_stimulus: Stack
    on_evidence: Stack
    on_outcome: Stack
    outcome: Outcome
    streams: Streams
    recorder: Recorder = Scratch()
    inputs: np.ndarray = Scratch(fixed=True)
    max_ticks: int
    watched: Taps  # the state that must never be NaN
    watched_values: np.ndarray

    frozen: bool = Scratch(False)
    idles: bool = Scratch(False)  # see `idling`
    untried: bool = Scratch(False)  # an ending was imposed, so the rule has no ticks to learn from
    distracted_time: float = Scratch(0.0)
    forced: np.ndarray = Scratch()  # these three are the arrays of a `Script`
    choices: np.ndarray = Scratch()
    amounts: np.ndarray = Scratch()
    row: int = Scratch(0)  # the trial's place in them
    session: int = Scratch(0)
    trial: int = Scratch(0)
    engaged: bool = State(True, "Whether the mouse was engaged on this tick")
    action: int = State(0, "The action on this tick")
    reward: float = State(0.0, "The reward on this tick")

    def select(self, row: int) -> None:
        """Turn to a row of the script."""
        self.row = row
        self.outcome.forced = self.forced[row]

    def start_session(self) -> None:
        rng = self.streams
        self.task.start_session(rng.task)
        self.sensor.start_session(rng.sensor)
        self.attention.start_session(rng.attention)
        self.plant.start_session(rng.plant)
        self.belief.start_session(rng.belief)
        self.policy.start_session(rng.policy)
        self.learning_rule.start_session(rng.learning_rule)
        self.on_session.start_session()

    def start_trial(self) -> None:
        rng = self.streams
        self.outcome.reward = 0.0
        self.outcome.n_ticks = 0
        self.task.done = False
        self.task.start_trial(rng.task)
        self.sensor.start_trial(rng.sensor)
        self.attention.start_trial(rng.attention)
        self.plant.start_trial(rng.plant)
        self.belief.start_trial(rng.belief)
        self.policy.start_trial(rng.policy)
        self.learning_rule.start_trial(rng.learning_rule)
        self.on_trial.start_trial()
        self.read_belief(True)
        self.policy.rest(self.inputs, rng.policy)

    def read_belief(self, engaged: bool) -> None:
        if not self.belief._copy_inputs(engaged, self.inputs):
            raise BadValue("belief", "inputs gave NaN, infinity or another number of values")

    def perceive(self) -> None:
        """The first half of a tick, up to the policy's inputs."""
        rng = self.streams
        engaged = self.attention.step(rng.attention)
        if engaged != 0 and engaged != 1:
            raise BadValue("attention", "step must return True or False")
        held = (self.outcome.n_ticks + 0.5) * self.task.tick < self.distracted_time
        self.engaged = self.on_attention.on_attention(engaged == 1) and not held
        evidence = self.sensor.sense(self.on_stimulus.on_stimulus(self.task.stimulus()), rng.sensor)
        if evidence != evidence:
            raise BadValue("sensor", "sense returned NaN")
        self.belief.update(self.on_evidence.on_evidence(evidence), self.engaged, rng.belief)
        self.read_belief(self.engaged)

    def perform(self, action: int) -> None:
        """The second half, from the policy's action."""
        rng = self.streams
        if not 0 <= action < self.policy.n_actions:
            raise BadValue("policy", "act returned an action that the plant does not have")
        self.action = action
        if self.outcome.forced and self.choices[self.row] != 0:
            self.action = 0 if self.choices[self.row] < 0 else self.policy.n_actions - 1
        self.plant.move(self.action, self.engaged, rng.plant)
        self.reward = self.task.step(rng.task)
        if not math.isfinite(self.reward):
            raise BadValue("task", "step returned a reward that is NaN or infinite")
        self.absorb()

    def pay_real_amount(self) -> None:
        """Replace the task's reward by what the real animal got for such an ending."""
        self.task.conclude(self.outcome)
        success = 1 if self.outcome.rewarded else 0
        amount = self.amounts[self.row, self.outcome.choice + 1, success]
        if not math.isnan(amount):
            self.reward = amount

    def absorb(self) -> None:
        """Tell the learning rule of this tick's action and reward."""
        rng = self.streams
        if len(self.amounts) > 0 and self.task.done:
            self.pay_real_amount()
        if self.frozen:
            done = self.task.done
            self.frozen_rule.observe(
                self.action, self.reward, self.engaged, done, rng.learning_rule
            )
        else:
            self.learning_rule.observe(self.action, self.reward, self.engaged, rng.learning_rule)
            if self.task.done:
                self.learning_rule.last_tick(rng.learning_rule)
        self.outcome.reward += self.reward
        self.outcome.n_ticks += 1

    def learn(self) -> None:
        """Tell every component how the trial ended."""
        rng, outcome = self.streams, self.outcome
        self.task.conclude(outcome)
        self.task.end_trial(outcome, rng.task)
        self.sensor.end_trial(outcome, rng.sensor)
        self.attention.end_trial(outcome, rng.attention)
        self.plant.end_trial(outcome, rng.plant)
        self.belief.end_trial(outcome, rng.belief)
        self.policy.end_trial(outcome, rng.policy)
        if self.frozen:
            self.frozen_rule.end_trial(outcome, rng.learning_rule)
        elif not self.untried:
            self.learning_rule.end_trial(outcome, rng.learning_rule)
        self.on_outcome.end_trial(outcome, self.frozen)

    def end_trial(self) -> None:
        self.learn()
        copy_taps(self.watched, 0, len(self.watched), self.watched_values, 0)
        for value in self.watched_values:
            if value != value:
                raise BadValue("", "state became NaN")
        self.recorder.take(False)

    def play(self, recorded: bool) -> None:
        """A trial, up to its last tick."""
        self.start_trial()
        while not self.task.done:
            self.run_tick(recorded)

    def run_tick(self, recorded: bool) -> None:
        if self.outcome.n_ticks == self.max_ticks:
            raise BadValue("task", "step let the trial run past max_ticks")
        self.perceive()
        idle = self.idles and not self.engaged and self.policy._idle(self.streams.policy)
        self.perform(0 if idle else self.policy.act(self.inputs, self.streams.policy))
        if recorded:
            self.recorder.take(True)
        self.policy._after_tick()


class Batch(Declared):
    """Consecutive trials of one phase, each given by its session and its number there."""

    rig: Rig
    blocks: Schedules
    changes: Changes
    sessions: np.ndarray
    trials: np.ndarray
    earlier_sessions: int  # those before this phase
    tick_budget: int = Scratch(0)
    row: int = Scratch(0)  # the trial under way

    def run(self) -> None:
        """Run the trials, or as many as the tick budget and the recorder's room allow."""
        ticks = 0
        for row in range(len(self.trials)):
            if ticks >= self.tick_budget or not self.rig.recorder.has_room():
                return
            self.row = row
            self.open_trial(row)
            ticks += self.run_trial(row)
            self.close_trial(row)

    def open_trial(self, row: int) -> None:
        rig, rng = self.rig, self.rig.streams
        rig.session, rig.trial = self.sessions[row], self.trials[row]
        if rig.trial == 1:
            rng.restart(rig.session - self.earlier_sessions, 0)
            self.blocks.start_session(rng.blocks)
            self.changes.make(row)  # since start_session may read a parameter that is changed
            rig.start_session()
            self.changes.undo(row)
        rng.restart(rig.session - self.earlier_sessions, rig.trial)
        rig.select(row)
        rig.recorder.select(row)
        self.changes.make(row)
        self.blocks.next_trial(rig.task, rng.blocks)

    def close_trial(self, row: int) -> None:
        self.blocks.end_trial(self.rig.outcome, self.rig.streams.blocks)
        self.changes.undo(row)

    def run_trial(self, row: int) -> int:
        """Returns the ticks that it took."""
        self.rig.play(self.rig.recorder.ticking)
        self.rig.end_trial()
        return self.rig.outcome.n_ticks
