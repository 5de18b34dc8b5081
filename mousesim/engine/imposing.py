"""Takes a mouse through a real animal's choices and outcomes, and reads its log odds."""

from typing import Any

import numpy as np

from mousesim import numerics
from mousesim.components.base import Declared, Scratch
from mousesim.engine.compiled import Linked
from mousesim.engine.driver import Engine
from mousesim.engine.loop import Rig
from mousesim.engine.memory import Image
from mousesim.engine.seeding import seeded
from mousesim.engine.snapshots import Snapshot
from mousesim.engine.surprises import Surprise
from mousesim.engine.transfer import Taps, Targets, copy_taps, paste_taps
from mousesim.support.errors import CompileError


class Replaying(Declared):
    """A mouse, and a table of trials for it to go through."""

    rig: Rig
    real: np.ndarray = Scratch(None, "Trials × the replayed columns, and then others", fixed=True)
    split: int = Scratch(0, "The number of the first", fixed=True)
    replayed: Targets  # those columns, unless the task sets them itself
    pasted: int = Scratch(0, "Their number", fixed=True)
    actions: np.ndarray = Scratch()  # the real ones, or -1 for none

    def present(self, row: int) -> None:
        self.rig.select(row)
        for i in range(self.pasted):
            paste_taps(self.replayed, i, self.real[row][: self.split], i)
        self.rig.task.replay_trial(self.real[row][: self.split])

    def undergo(self, row: int) -> None:
        """The one tick of a task that has `impose`, from the real action on."""
        rig, action = self.rig, int(self.actions[row])
        rig.engaged, rig.action = action >= 0, max(action, 0)
        rig.plant.move(rig.action, rig.engaged, rig.streams.plant)
        rig.reward = rig.task.impose(self.real[row][self.split :])
        rig.task.done = True
        rig.absorb()
        rig.policy._after_tick()


class Imposed(Replaying):
    """Passes over the same trials, each from the same state and with its own parameters."""

    snapshot: Snapshot
    targets: Targets  # the free parameters, and then the state that follows from them at birth
    starts: np.ndarray  # of each target's values
    free: int
    values: np.ndarray = Scratch()  # passes × levels × the targets' values
    levels: np.ndarray  # of each trial
    first: np.ndarray  # whether a trial begins a session
    edges: np.ndarray  # of the runs of trials that have one session and one level
    odds: np.ndarray = Scratch()  # passes × trials: the log odds of going right
    normalised: int = Scratch(0, "1 if any component reads the probabilities", fixed=True)
    before: Taps  # the state to read as each choice is made
    after: Taps  # and that to read once its outcome is known
    latents: np.ndarray = Scratch()  # has room for both on each trial
    control: np.ndarray  # the number of passes, whether to read latents, and a seed
    row: int = Scratch(0)

    def run(self) -> None:
        self.snapshot.save()
        self.rig.streams.restart(self.control[2], 0)
        for point in range(self.control[0]):
            self.follow(point)
            self.snapshot.restore(point + 1 < self.control[0])

    def follow(self, point: int) -> None:
        for part in range(len(self.edges) - 1):
            first, last = int(self.edges[part]), int(self.edges[part + 1])
            level = self.levels[first]
            if part == 0 or level != self.levels[first - 1]:
                for i in range(self.free if part else len(self.targets)):
                    paste_taps(self.targets, i, self.values[point, level], self.starts[i])
            self.row = first
            if self.first[first]:
                self.rig.start_session()
            if self.control[1]:
                self.read(first, last)
                continue
            odds = self.odds[point]
            for row in range(first, last):  # nearly all of a fit's time is spent here
                odds[row] = self.decide(row, False)
                self.undergo(row)
                self.rig.learn()

    def read(self, first: int, last: int) -> None:
        at = first * (len(self.latents) // len(self.actions))
        for row in range(first, last):
            self.row = row
            self.odds[0, row] = self.decide(row, True)
            at = copy_taps(self.before, 0, len(self.before), self.latents, at)
            self.undergo(row)
            self.rig.learn()
            at = copy_taps(self.after, 0, len(self.after), self.latents, at)

    def decide(self, row: int, reading: bool) -> float:
        """Nothing here has seen the trial's choice or outcome."""
        rig, policy = self.rig, self.rig.policy
        self.present(row)
        rig.start_trial()
        rig.perceive()
        policy.forward(rig.inputs, rig.streams.policy)  # type: ignore[attr-defined]
        logits = policy.logits  # type: ignore[attr-defined]
        policy.mechanisms.apply(logits)  # type: ignore[attr-defined]
        if self.normalised or reading:
            numerics.softmax(logits, policy.probabilities)  # type: ignore[attr-defined]
        return float(logits[-1]) - float(logits[0])


class Passes:
    """Runs one root again and again. It is laid out for compiled code once, not for each call.

    The root has an array `control`, for a call's arguments, and the `snapshot` is in the root.
    """

    def __init__(self, root: Any, snapshot: Snapshot, engine: Engine) -> None:
        self.root, self.snapshot, self.engine = root, snapshot, engine
        self._lay_out()

    def _lay_out(self) -> None:
        self.snapshot.reserve()
        self.linked = None
        try:
            if self.engine.name != "python":
                linked = Linked(self.root, self.engine)
                self.linked, self.memento = linked, linked.image.keep(but=self.root)
        except CompileError as error:
            self.engine.fall_back(error)
        if not self.linked:
            self.memento = Image(self.root, with_taps=False).keep(but=self.root, surely=False)

    def run(self, *control: int, explained: bool = False) -> None:
        """If a component raises, the mouse is as it was. Only Python's errors are `explained`.

        So it is after a `Surprise`, when the caller should begin again.
        """
        root, seed = self.root, [*map(int, control)]
        root.control[:] = control
        try:
            with np.errstate(all="ignore"):
                if self.linked and not explained:
                    self.linked.run(*seed)
                else:
                    self._run_in_python(seed)
        except (Exception, Surprise):
            self.row = getattr(root, "row", 0)  # at which it was raised
            self.memento.restore()
            self._lay_out()
            raise

    def _run_in_python(self, seed: list[int]) -> None:
        if self.linked:  # its hooks in Python have left their objects in mid-pass
            self.memento.restore()
        with seeded([*map(type, self.root.rig.parts.values())], *seed):
            self.root.run()
        if self.linked:
            self._lay_out()
