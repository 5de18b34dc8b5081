"""Decodes a person's left against right in three Atari games, from DQN layers and from controls.

    python examples/human_play.py DATA NETWORKS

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


def moves(files: list[Path]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each move: the last four frames, its side, the action a second before, and its block."""
    parts = []
    for block, file in enumerate(files):
        data = np.load(file)
        sides = 1 * np.isin(data["action_raw"], RIGHT) - np.isin(data["action_raw"], LEFT)
        rows = np.flatnonzero(sides[EARLIER:]) + EARLIER
        stacks = data["frames"][rows[:, None] + np.arange(-3, 1)]
        parts.append((stacks, sides[rows], sides[rows - EARLIER], np.full(len(rows), block)))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def decode(game: str, data: Path, networks: Path) -> pd.DataFrame:
    frames, sides, earlier, blocks = moves(sorted(data.glob(f"*{GAMES[game]}_frames84.npz")))
    network = load_network(networks / game)
    other = load_network(networks / ("space-invaders" if game == "pong" else "pong"))
    features = analysis.layer_activations(network, frames, LAYERS)
    for name, control in [("another game", other), ("untrained", analysis.untrained(network))]:
        found = analysis.layer_activations(control, frames, ["conv3", "dense"])
        features |= {f"{name}, {layer}": values for layer, values in found.items()}
    vae = train_vae(random_frames(game, 3000))
    features["VAE"] = analysis.layer_activations(vae, frames, ["output"])["output"]
    features["pixels"] = analysis.pixel_features(frames)
    features["the action a second before"] = analysis.motor_regressors(earlier)
    return analysis.decode_actions(features, sides, blocks).assign(game=game, moves=len(sides))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    for game in GAMES:
        print(decode(game, *map(Path, sys.argv[1:])).round(3).to_string(index=False), flush=True)
