"""Updates a second on Pong, playing included, against Stable-Baselines3's DQN.

Both have the lecture's network, batches of 32, four copies of the game, and an update for every
four steps. Ours also runs the network once more for each batch, for its double targets.
"""

import dataclasses
import os
import statistics

import numpy as np
from measuring import judge, ratio, take_turns

_STEPS, _WARM_UP, _RANDOMNESS = 400, 2000, 0.1


def _ours():
    from mousesim.pixels.learning import Learner

    learner = Learner("pong", np.random.default_rng(0))
    changes = {"warm_up": _WARM_UP, "randomness": ([0], [_RANDOMNESS])}
    learner.settings = dataclasses.replace(learner.settings, **changes)
    learner.advance(_WARM_UP + 40)

    def updates():
        before = learner.updates
        learner.advance(3 * _STEPS)
        return learner.updates - before

    return updates


def _theirs(threads):
    import ale_py  # noqa: F401  (it registers the games)
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common import env_util, vec_env

    games = vec_env.VecFrameStack(env_util.make_atari_env("PongNoFrameskip-v4", 4, seed=0), 4)
    settings = {"buffer_size": 10_000, "learning_starts": _WARM_UP, "train_freq": 1, "n_steps": 4}
    settings |= {"exploration_initial_eps": _RANDOMNESS, "exploration_final_eps": _RANDOMNESS}
    fused = {"optimizer_kwargs": {"fused": True}}
    model = DQN("CnnPolicy", games, batch_size=32, policy_kwargs=fused, seed=0, **settings)
    model.learn(_WARM_UP + 40)

    def updates():
        torch.set_num_threads(threads)
        before = model._n_updates
        model.learn(_STEPS, reset_num_timesteps=False)
        return model._n_updates - before

    return updates


def measure(folder):
    threads = sorted({1, min(os.cpu_count() or 1, 2)})
    contenders = {"ours": _ours()} | {f"theirs, {n} thread(s)": _theirs(n) for n in threads}
    rates = take_turns(contenders, 5)
    print("  " + "; ".join(f"{k}: {statistics.median(v):.0f} updates/s" for k, v in rates.items()))
    own, *theirs = rates.values()
    best = max(theirs, key=statistics.median)
    judge("DQN on Pong / Stable-Baselines3's (rate)", ratio(own, best), 3)
