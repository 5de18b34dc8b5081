"""Takes a mouse with hidden noise through a table of trials: freely, as told, or as a filter."""

import math

import numpy as np

from mousesim.components.base import Scratch
from mousesim.engine.changes import Changes
from mousesim.engine.imposing import Replaying
from mousesim.engine.snapshots import Bank
from mousesim.engine.stacking import BadValue, Stack
from mousesim.engine.transfer import Taps, Targets, copy_taps, paste_taps

LIVE, FOLLOW, FILTER, PREDICT = range(4)
"""Choose freely; be told each ending; keep the tries that end as told; and count all tries too."""

MODE, START, STOP, SEED, FRESH, SIZE, BUDGET = range(7)
"""The places in `control`. A `FRESH` call begins at birth, and any other where the last ended."""

MOST_TRIES = 400
"""If none of so many ends in the real choice, the trial is unexplained."""

_PERSISTENCE = 2  # tries for each particle, while few have had the real time
_ENOUGH = 0.12  # the weight of a trial's tries, for each particle
_LIGHT = 0.08  # a lighter try is kept by lot, with this weight
_OUTLIER = 0.01  # times the width: the weight of a try with the real choice at quite another time
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly, however many are taken
_CHANGED = "conclude or end_trial changed an imposed choice or outcome; settle both in step"


class Reliving(Replaying):
    """Each trial is tried once, or by a particle filter many times, at one place in the code.

    Slot 0 of the bank holds the mouse as it began. Two generations of particles follow.
    """

    bank: Bank
    changes: Changes
    targets: Targets  # the parameters
    others: Targets  # the rest of them, so that one compiled program serves whichever are free
    values: np.ndarray = Scratch()  # levels × their values
    drawn: Targets  # what a mouse draws at birth
    births: np.ndarray = Scratch()  # several mice × their values of those
    levels: np.ndarray  # of each trial
    first: np.ndarray  # whether a trial begins a session
    wandering: Targets  # the levels that a fit tracks by other means
    courses: np.ndarray = Scratch()  # trials × their values: as they were lived, or are told
    ending: Targets  # the columns of `real` after the replayed ones
    own: np.ndarray  # room for their values
    roles: np.ndarray  # the places in it of the choice, the outcome to match, and the time or -1
    ticks: np.ndarray = Scratch()  # of each trial: those that it took, or is said to have taken
    rewards: np.ndarray = Scratch()  # the same
    limits: np.ndarray = Scratch()  # a try of more ticks than this has no weight
    width: np.ndarray  # of the kernel that weighs a try's log time
    pushing: Stack  # the mechanisms that change logits
    pushed: np.ndarray = Scratch()  # what they make of logits near 0
    inputs: Taps  # the state to read when following
    state: np.ndarray = Scratch()  # trials × its values
    before: Taps  # the latents to read as a trial starts
    after: Taps  # and those to read once it has ended
    now: np.ndarray  # room for both
    early: int  # how many values the first have
    sums: np.ndarray = Scratch()  # trials × (the latents, their squares)
    tried: np.ndarray = Scratch()  # trials × the tries that are counted × (choice, time)
    unexplained: np.ndarray = Scratch()
    weights: np.ndarray  # the running sums of each generation's, by slot
    needs_ticks: bool  # whether the learning rule must be left out when an ending is imposed
    control: np.ndarray
    reached: np.ndarray  # the trial after the last that was run

    older: int = Scratch(1)  # the first slot of the generation that is being tried
    alive: int = Scratch(1)  # its size
    tries: int = Scratch(0)
    matches: int = Scratch(0)
    kept: int = Scratch(0)
    total: float = Scratch(0.0)
    place: float = Scratch(0.0)  # among the older weights, from 0 to 1
    told: bool = Scratch(False)  # whether this try's ending is imposed

    def run(self) -> None:
        rig, spent = self.rig, 0
        if not self.bank.held[0]:
            self.bank.put(0)
        if self.control[FRESH]:
            self.begin()
        for row in range(self.control[START], self.control[STOP]):
            self.tries = self.matches = self.kept = 0
            self.total, self.told = 0.0, self.control[MODE] == FOLLOW
            while self.goes_on(row):
                self.open(row)
                self.play(row)
                weight = self.weigh(row)
                if weight > 0:
                    rig.learn()
                    self.changes.undo(row)
                    self.keep(row, weight)
                self.tries += 1
            self.close(row)
            spent += rig.outcome.n_ticks
            if self.control[MODE] == LIVE and spent > self.control[BUDGET]:
                return

    def begin(self) -> None:
        """Fill the first generation with newborn mice, which differ if they draw at birth."""
        differ = self.control[MODE] >= FILTER and len(self.births) > 1
        self.older, self.alive = 1, self.control[SIZE] if differ else 1
        for particle in range(self.alive):
            self.bank.get(0)
            number = (self.control[SEED] >> 16) * self.alive + particle
            birth, at = self.births[number % len(self.births)], 0
            for i in range(len(self.drawn)):
                at = paste_taps(self.drawn, i, birth, at)
            self.bank.put(1 + particle)
            self.weights[1 + particle] = 1.0 + particle

    def goes_on(self, row: int) -> bool:
        """Whether there is another try. In a filter, the mouse becomes the particle to try."""
        size = self.control[SIZE]
        self.rig.streams.restart(self.control[SEED] + self.tries, row)
        if self.control[MODE] < FILTER:
            return self.tries == 0
        if not self.told and self.tries >= size:
            most = _PERSISTENCE * size if self.matches > 1 else max(MOST_TRIES, 4 * size)
            if self.kept == size or self.total >= _ENOUGH * size or self.tries >= most:
                if self.kept:
                    return False
                self.told = self.unexplained[row] = True
        if self.told and self.kept == self.alive:
            return False
        self.bank.get(self.older + (self.kept if self.told else self.parent()))
        return True

    def parent(self) -> int:
        luck = self.rig.streams.blocks.random()
        self.place = (self.place + _GOLDEN) % 1 if self.tries else luck
        wanted = self.place * self.weights[self.older + self.alive - 1]
        low, high = 0, self.alive - 1
        while low < high:
            middle = (low + high) // 2
            if self.weights[self.older + middle] > wanted:
                high = middle
            else:
                low = middle + 1
        return low

    def open(self, row: int) -> None:
        level = self.levels[row]
        if row == self.control[START] or level != self.levels[row - 1]:
            for i in range(len(self.targets)):
                paste_taps(self.targets, i, self.values[level], i)
        if self.first[row]:
            self.changes.make(row)  # since start_session may read a parameter that is changed
            self.rig.start_session()
            self.changes.undo(row)
        if self.control[MODE] == LIVE:
            copy_taps(self.wandering, 0, len(self.wandering), self.courses[row], 0)
        for i in range(len(self.wandering)):
            paste_taps(self.wandering, i, self.courses[row], i)
        self.changes.make(row)
        self.present(row)
        self.rig.start_trial()

    def read(self, row: int) -> None:
        """Nothing here has seen the trial's ending."""
        if self.control[MODE] == FOLLOW:
            for k in range(len(self.pushed)):
                self.pushed[k] = 0.01 * (k + 1)
            self.pushing.on_logits(self.pushed)
            copy_taps(self.inputs, 0, len(self.inputs), self.state[row], 0)
        elif self.control[MODE] >= FILTER and self.tries < self.control[SIZE]:
            copy_taps(self.before, 0, len(self.before), self.now, 0)
            self.add(row, 0, self.early, 1 / self.control[SIZE])

    def add(self, row: int, first: int, last: int, weight: float) -> None:
        for i in range(first, last):
            self.sums[row, i] += weight * self.now[i]
            self.sums[row, len(self.now) + i] += weight * self.now[i] * self.now[i]

    def is_counted(self) -> bool:
        """How many tries follow these depends on the real ending."""
        return bool(self.control[MODE] == PREDICT and self.tries < self.control[SIZE])

    def play(self, row: int) -> None:
        """Up to the trial's last tick, with its ending in `own`."""
        rig, real = self.rig, self.real[row][self.split :]
        self.read(row)
        rig.untried = self.told and self.needs_ticks
        if self.told:
            rig.perceive()
            for i in range(len(real)):
                paste_taps(self.ending, i, real, i)
            rig.task.overrule(int(real[self.roles[0]]))
            rig.task.done = True
            rig.outcome.n_ticks, rig.outcome.reward = int(self.ticks[row]), self.rewards[row]
        needed = self.kept == 0 or self.is_counted()
        while not rig.task.done and (needed or rig.outcome.n_ticks <= self.limits[row]):
            rig.run_tick(False)
        if rig.task.done:
            rig.task.conclude(rig.outcome)
            copy_taps(self.ending, 0, len(self.own), self.own, 0)

    def weigh(self, row: int) -> float:
        """0 if the try is dropped."""
        real, own = self.real[row][self.split :], self.own
        if self.told and own[self.roles[0]] != real[self.roles[0]]:
            raise BadValue("task", _CHANGED)
        if self.control[MODE] < FILTER:
            return 1.0
        if self.told:
            slot = self.older + self.kept
            return float(self.weights[slot] - (self.weights[slot - 1] if self.kept else 0.0))
        choice, outcome, time = self.roles[0], self.roles[1], self.roles[2]
        timed = time >= 0 and own[choice] != 0 and own[time] > 0
        if self.is_counted():
            self.tried[row, self.tries, 0] = own[choice]
            self.tried[row, self.tries, 1] = own[time] if timed else math.nan
        if not self.rig.task.done or not self.ends_alike(real, choice, outcome):
            return 0.0
        self.matches += 1
        weight = 1.0
        if timed and real[time] > 0:
            gap = math.log(own[time] / real[time]) / self.width[0]
            usual = self.rig.outcome.n_ticks <= self.limits[row]
            weight = math.exp(-gap * gap / 2) + _OUTLIER * self.width[0] * (1 if usual else 0.001)
        if weight >= _LIGHT or self.kept == 0:
            return weight
        return _LIGHT if self.rig.streams.blocks.random() * _LIGHT < weight else 0.0

    def ends_alike(self, real: np.ndarray, choice: int, outcome: int) -> bool:
        return bool(self.own[choice] == real[choice] and self.own[outcome] == real[outcome])

    def newer(self) -> int:
        return 1 + self.control[SIZE] if self.older == 1 else 1

    def keep(self, row: int, weight: float) -> None:
        if self.control[MODE] == LIVE:
            copy_taps(self.ending, 0, len(self.own), self.real[row], self.split)
            self.ticks[row], self.rewards[row] = self.rig.outcome.n_ticks, self.rig.outcome.reward
        elif self.control[MODE] >= FILTER:
            self.total += weight
            self.weights[self.newer() + self.kept] = self.total
            self.bank.put(self.newer() + self.kept)
            self.kept += 1
            copy_taps(self.after, 0, len(self.after), self.now, self.early)
            self.add(row, self.early, len(self.now), weight)

    def close(self, row: int) -> None:
        self.reached[0] = row + 1
        if self.control[MODE] >= FILTER:
            self.older, self.alive = self.newer(), self.kept
            for i in range(self.early, len(self.now)):
                self.sums[row, i] /= self.total
                self.sums[row, len(self.now) + i] /= self.total


class RelivingDecisions(Reliving):
    """For a task of one tick that has `impose`. Only the action is tried; the rest is imposed."""

    def play(self, row: int) -> None:
        rig = self.rig
        rig.perceive()
        action = rig.policy.act(rig.inputs, rig.streams.policy)
        self.read(row)
        if self.control[MODE] == LIVE:
            rig.perform(action)
            rig.policy._after_tick()
            return
        self.undergo(row)
        side = -1 if action == 0 else 1 if action == rig.policy.n_actions - 1 else 0
        self.own[self.roles[0]] = self.real[row, self.split + self.roles[0]] if self.told else side

    def ends_alike(self, real: np.ndarray, choice: int, outcome: int) -> bool:
        """As in an exact likelihood, a forced trial or one with no answer says nothing."""
        says_nothing = self.rig.outcome.forced or real[choice] == 0
        return bool(says_nothing or self.own[choice] == real[choice])
