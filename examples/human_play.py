"""Holds DQN layers and controls against a person's play in three Atari games.

    python examples/human_play.py DATA NETWORKS [GAME ...]

DATA holds the `*_frames84.npz` files of locross93/Atari-Project, and NETWORKS the folders `enduro`,
`pong` and `space-invaders` that `mousesim dqn` wrote.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from mousesim import analysis
from mousesim.pixels.network import LAYERS, load_network
from mousesim.pixels.training import random_frames
from mousesim.pixels.vae import train_vae

GAMES = {"enduro": "g0", "pong": "g1", "space-invaders": "g2"}
LEFT, RIGHT = (4, 12, 53), (3, 11, 54)  # alone, with fire, and with a scanner's pulse
EARLIER = 10  # frames, about a second
STACK = np.arange(-3, 1)
UNTRAINED = 3  # networks, whose results are averaged
COURT, PADDLES, BETWEEN = slice(14, 77), (slice(8, 11), slice(73, 76)), slice(12, 72)
GREY = 87  # of Pong's court


def moves(files: list[Path], starts: bool = False) -> tuple[np.ndarray, ...]:
    """For each move: the last four frames, its side, the action a second before, and its block.

    With `starts`, only moves that follow four still frames, and those frames.
    """
    parts = []
    for block, file in enumerate(files):
        data = np.load(file)
        sides = 1 * np.isin(data["action_raw"], RIGHT) - np.isin(data["action_raw"], LEFT)
        rows = np.flatnonzero(sides[EARLIER:]) + EARLIER
        if starts:
            rows = rows[~sides[rows[:, None] + STACK - 1].any(axis=1)]
        stacks = data["frames"][rows[:, None] + STACK - starts]
        parts.append((stacks, sides[rows], sides[rows - EARLIER], np.full(len(rows), block)))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def activity(game: str, networks: Path, frames: np.ndarray) -> dict[tuple, np.ndarray]:
    """By model, layer and seed."""
    own = load_network(networks / game)
    other = load_network(networks / ("space-invaders" if game == "pong" else "pong"))
    models = {("trained", 0): own, ("another game", 0): other}
    models |= {("untrained", seed): analysis.untrained(own, seed) for seed in range(UNTRAINED)}
    return {
        (model, layer, seed): values
        for (model, seed), network in models.items()
        for layer, values in analysis.layer_activations(network, frames, LAYERS).items()
    }


def decode(game: str, files: list[Path], networks: Path) -> None:
    vae = train_vae(random_frames(game, 3000))
    for starts in (False, True) if game == "pong" else (False,):
        frames, sides, earlier, blocks = moves(files, starts)
        controls = {
            "VAE": analysis.layer_activations(vae, frames, ["output"])["output"],
            "pixels": analysis.pixel_features(frames),
            "the action a second before": analysis.motor_regressors(earlier),
        }
        features = activity(game, networks, frames)
        features |= {(name, "", 0): values for name, values in controls.items()}
        found = pd.concat(
            analysis.decode_actions(values, sides, blocks).assign(model=model, layer=layer)
            for (model, layer, _), values in features.items()
        )
        table = found.groupby(["model", "layer"], sort=False).agg(
            accuracy=("accuracy", "mean"), spread=("accuracy", np.ptp), p=("p", "max")
        )
        print(f"\n{game}: {len(sides):,} {'starts of ' * starts}moves\n{table.round(3)}")


def objects(frames: np.ndarray) -> np.ndarray:
    """Pong's ball (across, down) and both paddles (down), as centres of light; NaN if unseen."""
    light = (frames[:, COURT].astype(float) - GREY).clip(0)
    profiles = [light[:, :, BETWEEN].sum(axis) for axis in (1, 2)]
    profiles += [light[:, :, paddle].sum(2) for paddle in PADDLES]
    with np.errstate(invalid="ignore"):
        return np.column_stack([own @ np.arange(own.shape[1]) / own.sum(1) for own in profiles])


def similarity(files: list[Path], networks: Path) -> None:
    """Each layer's dissimilarities against those of the pixels and of the objects, by block."""
    found = []
    for block, file in enumerate(files, 1):
        frames = np.load(file)["frames"]
        places, rows = objects(frames), np.arange(len(STACK), len(frames), len(STACK))
        features = np.column_stack([places[rows], (places[rows] - places[rows - 1])[:, :2]])
        seen = np.isfinite(features).all(axis=1)
        stacks, features = frames[rows[seen, None] + STACK], features[seen]
        matrices = {
            "pixels": analysis.rdm(stacks, "euclidean"),
            "objects": analysis.rdm(features / features.std(axis=0), "euclidean"),
        }
        for (model, layer, _), values in activity("pong", networks, stacks).items():
            for distance in ("correlation", "euclidean"):
                own = analysis.rdm(values, distance)
                for name, matrix in matrices.items():
                    rho = analysis.compare_rdms(own, matrix)
                    found.append((model, layer, distance, name, block, rho))
    table = pd.DataFrame(found, columns=["model", "layer", "distance", "against", "block", "rho"])
    wide = table.pivot_table("rho", ["distance", "model", "layer"], ["against", "block"])
    print(f"\npong: Spearman's correlation of dissimilarities\n{wide.round(2)}")


if __name__ == "__main__":
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(GAMES):
        sys.exit(__doc__)
    data, networks = map(Path, sys.argv[1:3])
    for game in sys.argv[3:] or GAMES:
        files = sorted(data.glob(f"*{GAMES[game]}_frames84.npz"))
        decode(game, files, networks)
        if game == "pong":
            similarity(files, networks)
