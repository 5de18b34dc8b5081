"""Trains a DQN from pixels with Stable-Baselines3, on a GPU if there is one."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from mousesim.pixels.network import load_network, read_state
from mousesim.runs import claims, writing
from mousesim.support import files
from mousesim.support.errors import InputError, require_extra, suggest
from mousesim.support.layout import STATE
from mousesim.support.notebooks import or_bar
from mousesim.support.options import Progress

ATARI = {"pong": "Pong", "enduro": "Enduro", "space-invaders": "SpaceInvaders"}
WHEELS = {"wheel": False, "background": True}
_ATARI_SETTINGS = {"learning_rate": 1e-4, "learning_starts": 10_000, "buffer_size": 50_000}
_ATARI_SETTINGS |= {"target_update_interval": 1000, "n_steps": 3}
_WHEEL_SETTINGS: dict[str, float] = {"learning_starts": 500, "buffer_size": 20_000}
_WHEEL_SETTINGS |= {"target_update_interval": 100, "gamma": 0.8}
_WHEEL_RATE, _FILTER_GAIN = 5e-4, 4
_WAITING_COST = 0.12
"""For each step of training on a wheel. A picture shows no clock, so without this, waiting is
worth as much as turning, to within the values' noise, and trials end unanswered."""

_RESULTS = "steps", "score", "accuracy_at_full_contrast"
_SAVE_EVERY, _REFILL = 2000, 1000
_GAMES, _TRIALS, _TEST_EPSILON = 3, 1000, 0.05


def game_name(game: str) -> str:
    """As this module spells it."""
    names = {name.replace("-", ""): name for name in (*ATARI, *WHEELS)}
    if (key := "".join(filter(str.isalpha, game.lower()))) not in names:
        raise InputError(f"there is no game {game!r}; {suggest(game, names.values())}")
    return names[key]


def environment(game: str, seed: int, training: bool = True) -> Any:
    """The game as Stable-Baselines3 takes it. Outside training, an episode is a whole game."""
    require_extra("stable_baselines3", "pixels")
    from stable_baselines3.common import env_util, vec_env

    if game in WHEELS:
        from gymnasium.wrappers import TransformReward

        from mousesim.pixels.wheel import PixelWheel

        def hurried(env: Any) -> Any:
            return TransformReward(env, lambda reward: float(reward) - _WAITING_COST * training)

        return env_util.make_vec_env(
            lambda: PixelWheel(WHEELS[game]), seed=seed, wrapper_class=hurried
        )
    require_extra("cv2", "pixels")
    emulator = require_extra("ale_py", "pixels")
    emulator.ALEInterface.setLoggerMode(emulator.LoggerMode.Error)
    rules = {"terminal_on_life_loss": training, "clip_reward": training}
    single = env_util.make_atari_env(
        f"{ATARI[game]}NoFrameskip-v4", seed=seed, wrapper_kwargs=rules
    )
    return vec_env.VecTransposeImage(vec_env.VecFrameStack(single, 4))


def random_frames(game: str, count: int, seed: int = 0) -> np.ndarray:
    """What random play looks like, for a control model that must not see the subject's frames."""
    env, rng = environment(game_name(game), seed), np.random.default_rng(seed)
    env.reset()
    return np.concatenate(
        [env.step(rng.integers(env.action_space.n, size=1))[0] for _ in range(count)]
    )


def _score(model: Any, game: str, seed: int) -> dict[str, float]:
    """On new games: the mean score, with 5% of actions random; or, on the wheel, accuracy."""
    env, ends = environment(game, seed + 1, training=False), list[Any]()
    frames, model.exploration_rate = env.reset(), _TEST_EPSILON
    while len(ends) < (_TRIALS if game in WHEELS else _GAMES):
        frames, _, done, infos = env.step(model.predict(frames, deterministic=game in WHEELS)[0])
        ends += infos if done[0] else []
    found = {"score": float(np.mean([end["episode"]["r"] for end in ends]))}
    if game in WHEELS:
        easy = [end["correct"] for end in ends if abs(end["contrast"]) == 1]
        found["accuracy_at_full_contrast"] = float(np.mean(easy))
    return found


def _see_contrast(model: Any) -> None:
    """Start the first filters blind to brightness, which would drown the faint grating."""
    first = model.q_net.features_extractor.cnn[0]
    with torch.no_grad():
        first.weight.sub_(first.weight.mean((2, 3), keepdim=True)).mul_(_FILTER_GAIN)
        first.bias.zero_()
    model.q_net_target.load_state_dict(model.q_net.state_dict())


def _model(game: str, seed: int) -> Any:
    """Schedules go by the steps taken in all, so that they carry on after `resume`."""
    library = require_extra("stable_baselines3", "pixels")
    settings = _WHEEL_SETTINGS if game in WHEELS else _ATARI_SETTINGS
    optimiser = {"optimizer_kwargs": {"fused": True}}
    model = library.DQN(
        "CnnPolicy", environment(game, seed), seed=seed, policy_kwargs=optimiser, **settings
    )
    least, exploring = (0.3, 2000) if game in WHEELS else (0.01, 100_000)
    model.exploration_schedule = lambda _: max(least, 1 - model.num_timesteps / exploring)
    if game in WHEELS:
        model.lr_schedule = lambda _: _WHEEL_RATE * min(max(2 - model.num_timesteps / 2000, 0.1), 1)
    if game == "wheel":  # in the other game, brightness is the cue
        _see_contrast(model)
    return model


def _take_weights(model: Any, path: Path) -> None:
    own, given = model.q_net.state_dict(), list(load_network(path).state_dict().values())
    if [t.shape for t in own.values()] != [t.shape for t in given]:
        raise InputError(
            f"{path} is for other frames or another number of actions than this game's"
        )
    for network in (model.q_net, model.q_net_target):
        network.load_state_dict(dict(zip(own, given, strict=True)))


def _resumed(game: str, seed: int, folder: Path) -> Any:
    state = read_state(folder / STATE)
    model = _model(game, seed + state["steps"])
    _take_weights(model, folder)
    model.policy.optimizer.load_state_dict(state["optimiser"])
    model.num_timesteps = state["steps"]
    model.learning_starts = max(model.learning_starts, model.num_timesteps + _REFILL)
    return model


def train_dqn(
    game: str,
    out: str | Path,
    steps: int,
    *,
    weights: str | Path | None = None,
    seed: int = 0,
    overwrite: bool = False,
    resume: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Train until the network has had `steps` in all, score it, and return its `run.json`.

    It starts from `weights`, if given, whose own training is not counted.
    """
    game, path, progress = game_name(game), Path(out), or_bar(progress, "steps")
    if steps < 0 or not 0 <= seed < 2**31 or (weights is not None and resume):
        raise InputError("--steps and --seed cannot be negative, nor --weights go with --resume")
    record: dict[str, Any] = {"kind": "network", "mice": 0, "game": game, "seed": seed}
    record["started_from"] = weights and Path(weights).name

    def require_same(begun: Path) -> None:
        before = files.read_record(begun)
        if any(before.get(key) != record[key] for key in ("kind", "game", "seed")):
            raise InputError(f"{out} cannot be resumed: it is not {game} with seed {seed}")

    inputs = [] if weights is None else [Path(weights)]
    with claims.claim(path, [STATE], inputs, overwrite, resume, require_same) as draft:
        if draft.resuming:
            before = files.read_record(draft.path)
            record["started_from"] = before["started_from"]
            record |= dict.fromkeys(before.keys() & _RESULTS)
        going_on = draft.resuming and (draft.path / STATE).exists()
        model = _resumed(game, seed, draft.path) if going_on else _model(game, seed)
        if weights is not None:
            _take_weights(model, Path(weights))
        writing.write_record(draft, record | {"complete": False})
        while True:
            saved = {"network": model.q_net.state_dict(), "steps": model.num_timesteps}
            with files.replacing(draft.inbox / STATE) as partial:
                torch.save(saved | {"optimiser": model.policy.optimizer.state_dict()}, partial)
            draft.publish()
            if progress:
                progress(model.num_timesteps, max(steps, model.num_timesteps))
            if model.num_timesteps >= steps:
                break
            model.learn(min(_SAVE_EVERY, steps - model.num_timesteps), reset_num_timesteps=False)
        record |= {"steps": model.num_timesteps, **_score(model, game, seed), "complete": True}
        writing.write_record(draft, record)
    return files.read_record(path)
