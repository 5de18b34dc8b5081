import warnings

import numpy as np
import pytest

import mousesim as ms

gymnasium = pytest.importorskip("gymnasium")
pytest.importorskip("mousesim.environments")


@pytest.mark.parametrize("name", ["Wheel", "Joystick"])
def test_gymnasiums_checker_passes(name):
    from gymnasium.utils.env_checker import check_env

    with warnings.catch_warnings(action="error"):
        check_env(gymnasium.make(f"mousesim/{name}-v0").unwrapped)


def test_turning_toward_the_belief_earns_rewards_and_the_answer_comes_last():
    short = {"protocol.test.sessions": 1, "protocol.test.trials": 150}
    env, ends = gymnasium.make("mousesim/Wheel-v0", overrides=short), []
    for episode in range(200):
        (seen, info), done = env.reset(seed=None if episode else 3), False
        while not done:
            assert not info
            seen, reward, done, _, info = env.step(2 if seen[0] > 0 else 0)
        assert (reward > 0) == info["correct"]
        ends.append(info)
    assert all(end["correct"] for end in ends if abs(end["contrast"]) == 1)
    assert np.all([end["p_right"] == 0.5 for end in ends] == (np.arange(200) % 150 < 90))
    with pytest.raises(ms.InputError, match="call reset"):
        env.step(0)
    env.reset()
    with pytest.raises(ms.InputError, match="actions are 0 to 2"):
        env.step(-1)


def test_a_render_mode_is_treated_as_gymnasium_treats_it():
    with warnings.catch_warnings(action="error"):
        assert gymnasium.make("mousesim/Wheel-v0", render_mode=None).render_mode is None
    with pytest.warns(UserWarning, match="not in the possible render_modes"):
        env = gymnasium.make("mousesim/Wheel-v0", render_mode="rgb_array")
    assert env.reset(seed=0)[0] in env.observation_space


def test_a_seed_repeats_a_sensor_that_draws_from_the_global_generator():
    class Careless(ms.GaussianSensor):
        def sense(self, stimulus, rng):
            return stimulus + np.random.normal()

    def watch(seed):
        env = gymnasium.make("mousesim/Wheel-v0", overrides={"sensor": Careless})
        return [env.reset(seed=seed)[0].tolist(), env.step(1)[0].tolist()]

    assert watch(1) == watch(1) != watch(2)
