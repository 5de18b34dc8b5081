"""Trains a DQN from pixels into a folder, from which it can go on."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mousesim.pixels.games import COPIES, WHEELS, game_name
from mousesim.pixels.learning import Learner
from mousesim.pixels.network import WEIGHTED, load_network, read_state
from mousesim.pixels.playing import Player
from mousesim.runs import claims, writing
from mousesim.support import files
from mousesim.support.chance import stream
from mousesim.support.errors import InputError
from mousesim.support.layout import STATE
from mousesim.support.notebooks import or_bar
from mousesim.support.options import Progress

_RESULTS = "steps", "score", "scores", "accuracy_at_full_contrast"
_STRETCH, _STRETCHES_PER_SAVE = 2000, 5
_GAMES, _TRIALS, _TEST_EPSILON = 20, 1000, 0.05
_TEST_MEMORY = 200
_MOMENTS = {"exp_avg": -1, "exp_avg_sq": 1}  # torch's Adam goes down the gradient, and ours up


def random_frames(game: str, count: int, seed: int = 0) -> np.ndarray:
    """What random play looks like, for a control model that must not see the subject's frames."""
    player = Player(game_name(game), stream("random play", seed), _TEST_MEMORY, training=True)
    seen = []
    for _ in range(0, count, COPIES):
        player.play(None, 1)
        seen.append(player.sight())
    return np.concatenate(np.stack(seen, axis=1))[:count]


def _score(tensors: list[np.ndarray], game: str, seed: int) -> dict[str, Any]:
    """On new games, with 5% of actions random; or, on the wheel, with none.

    Each copy plays an equal number, since the first to end would be the short ones.
    """
    player = Player(game, stream("test games", seed), _TEST_MEMORY, training=False)
    weights = player.layout.pack(player.layout.centred(tensors))
    left = np.full(COPIES, -(-(_TRIALS if game in WHEELS else _GAMES) // COPIES))
    so_far, scores, easy = np.zeros(COPIES), [], []
    while left.any():
        if player.moves % _STRETCH == _TEST_MEMORY:
            player.eyes.expect(player.background())
        rewards, ends, info = player.play(weights, 0 if game in WHEELS else _TEST_EPSILON)
        so_far += rewards
        for copy in np.flatnonzero(ends & (left > 0)):
            scores.append(float(so_far[copy]))
            so_far[copy], left[copy] = 0, left[copy] - 1
            if game in WHEELS and abs(info["final_info"]["contrast"][copy]) == 1:
                easy.append(info["final_info"]["correct"][copy])
    more = {"accuracy_at_full_contrast": float(np.mean(easy))} if easy else {"scores": scores}
    return {"score": float(np.mean(scores)), **more}


def _tensors(learner: Learner) -> list[np.ndarray]:
    return learner.layout.centred(learner.layout.unpack(learner.weights), -1)


def _take_weights(learner: Learner, path: Path) -> None:
    layout, given = learner.layout, [t.numpy() for t in load_network(path).state_dict().values()]
    if [t.shape for t in layout.positions] != [t.shape for t in given]:
        raise InputError(
            f"{path} is for other frames or another number of actions than this game's"
        )
    learner.weights[:] = learner.target[:] = layout.pack(layout.centred(given))


def _state(learner: Learner) -> dict[str, Any]:
    """As torch keeps a network and its Adam."""
    names = [f"{layer}.{part}" for layer in WEIGHTED for part in ("weight", "bias")]
    network = dict(zip(names, map(torch.from_numpy, _tensors(learner)), strict=True))
    adam = {i: {"step": torch.tensor(learner.updates)} for i in range(len(names))}
    for (name, sign), moment in zip(_MOMENTS.items(), learner.moments, strict=True):
        for i, values in enumerate(learner.layout.unpack(sign * moment)):
            adam[i][name] = torch.from_numpy(values)
    return {"network": network, "steps": learner.steps, "optimiser": {"state": adam}}


def _resumed(game: str, seed: int, folder: Path) -> Learner:
    state = read_state(folder / STATE)
    learner = Learner(game, stream("dqn", seed, state["steps"]))
    _take_weights(learner, folder)
    learner.steps = state["steps"]
    if adam := list(state["optimiser"]["state"].values()):
        learner.updates = int(adam[0]["step"])
        for (name, sign), moment in zip(_MOMENTS.items(), learner.moments, strict=True):
            moment[:] = sign * learner.layout.pack([own[name].numpy() for own in adam])
    return learner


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
        learner = (
            _resumed(game, seed, draft.path) if going_on else Learner(game, stream("dqn", seed, 0))
        )
        if weights is not None:
            _take_weights(learner, Path(weights))
        writing.write_record(draft, record | {"complete": False})
        for stretch in itertools.count():
            if (done := learner.steps >= steps) or stretch % _STRETCHES_PER_SAVE == 0:
                with files.replacing(draft.inbox / STATE) as partial:
                    torch.save(_state(learner), partial)
                draft.publish()
            if progress:
                progress(learner.steps, max(steps, learner.steps))
            if done:
                break
            learner.advance(min(_STRETCH, steps - learner.steps))
        found = _score(_tensors(learner), game, seed)
        writing.write_record(draft, record | {"steps": learner.steps, **found, "complete": True})
    return files.read_record(path)
