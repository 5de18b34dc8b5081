"""The tasks as Gymnasium environments. Importing this module registers them."""

import itertools
from typing import Any

import numpy as np

from mousesim.components.base import Rng
from mousesim.components.policy import Policy
from mousesim.engine.seeding import seeded
from mousesim.scenario import Overrides, Source, load_scenario
from mousesim.simulation import batches
from mousesim.simulation.mouse import Mouse
from mousesim.stats.conditions import judged_phase
from mousesim.support.errors import InputError, require_extra

gymnasium = require_extra("gymnasium", "gym")


class _Outside(Policy):
    """Keeps the place of the agent."""

    def act(self, inputs: np.ndarray, rng: Rng) -> int:
        raise RuntimeError("the environment's user chooses the actions")


class TaskEnv(gymnasium.Env):  # type: ignore[name-defined]
    """A scenario's first mouse, with your agent for its policy and learning rule.

    An episode is a trial, and a step a tick. The observation is the belief's inputs. Trials follow
    the phase named "test", or else the last, which starts again when it ends. `info` holds the
    task's columns on a trial's last step alone, so that no agent sees the answer before.
    It has no render modes.
    """

    def __init__(
        self, scenario: Source, overrides: Overrides | None = None, render_mode: str | None = None
    ) -> None:
        self.render_mode = render_mode
        spec = load_scenario(scenario, overrides)
        changes = {"policy": {"type": _Outside}, "learning_rule": {"type": "NoLearning"}}
        changes = {f"cohort.0.mouse.{slot}": value for slot, value in changes.items()}
        spec = load_scenario(spec, changes | dict.fromkeys(("interventions", "record")))
        self.scenario = spec
        self._start(0)
        self.seeded = False
        most = np.finfo(np.float32).max
        size = self.mouse.policy.n_inputs
        self.observation_space = gymnasium.spaces.Box(-most, most, (size,), np.float32)
        self.action_space = gymnasium.spaces.Discrete(self.mouse.policy.n_actions)

    def _start(self, seed: int) -> None:
        """The same mouse, with other trials and noise."""
        self.mouse = mouse = Mouse(scenario=self.scenario, number=1, engine="python")
        phase = judged_phase(mouse.schedules)
        lengths = [planned.trials for planned in mouse.plan if planned.phase == phase]
        self.places = ((s, t + 1) for s, count in enumerate(lengths, 1) for t in range(count))
        mouse.streams.aim(self.scenario.seed, "environment", seed)
        self.batch = batches.build(mouse, phase, np.ones(1, int), np.ones(1, int), 0, {})[0]
        self.batch.rig.recorder.wanted[:] = False
        self.under_way = False
        parts = *mouse.parts().values(), self.batch.blocks.in_force()
        self.classes = [*map(type, parts)]
        self.calls = ((seed, number) for number in itertools.count())

    def _observe(self) -> np.ndarray:
        return self.batch.rig.inputs.astype(np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, Any]:
        super().reset(seed=seed)
        place = next(self.places, None) if self.seeded and seed is None else None
        if place is None:
            self._start(int(self.np_random.integers(2**62)))
            place, self.seeded = next(self.places), True
        self.batch.sessions[0], self.batch.trials[0] = place
        with seeded(self.classes, next(self.calls)):
            self.batch.open_trial(0)
            self.batch.rig.start_trial()
            self.batch.rig.perceive()
        self.under_way = True
        return self._observe(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        rig = self.batch.rig
        if not self.under_way:
            raise InputError("no trial is under way; call reset")
        if not 0 <= action < self.action_space.n or action != int(action):
            raise InputError(f"the actions are 0 to {self.action_space.n - 1}, not {action}")
        with seeded(self.classes, next(self.calls)):
            rig.perform(int(action))
            if not rig.task.done:
                rig.perceive()
                return self._observe(), float(rig.reward), False, False, {}
            rig.end_trial()
            self.batch.close_trial(0)
        self.under_way = False
        info = {name: getattr(rig.task, name) for name in rig.task.columns}
        return self._observe(), float(rig.reward), True, False, info


for _name, _source in {"Wheel": "learning-rules", "Joystick": "joystick"}.items():
    gymnasium.register(f"mousesim/{_name}-v0", f"{__name__}:TaskEnv", kwargs={"scenario": _source})
