"""The whole method of Cross et al. (2021), on the pixel wheel and a synthetic subject."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mousesim import analysis
from mousesim.pixels.network import LAYERS, load_network
from mousesim.pixels.synthetic import INTERVAL, Subject, synthetic_subject
from mousesim.pixels.training import random_frames, train_dqn
from mousesim.pixels.vae import train_vae
from mousesim.runs import claims, writing
from mousesim.runs.running import part_of
from mousesim.support import layout
from mousesim.support.errors import InputError
from mousesim.support.notebooks import or_bar
from mousesim.support.options import Progress

STEPS, MOMENTS = 10_000, 2000
_COMPONENTS, _RSA_MOMENTS = 30, 200


@dataclass
class Study:
    path: Path
    networks: list[dict[str, Any]]
    subject: Subject
    decoding: pd.DataFrame
    encoding: pd.DataFrame  # a row for each model and voxel
    similarity: pd.DataFrame
    predictivity: pd.DataFrame
    invariance: pd.DataFrame
    pictures: dict[str, tuple[np.ndarray, np.ndarray]]


def _similarity(layers: dict[str, np.ndarray], subject: Subject) -> pd.DataFrame:
    rows = slice(None, None, max(len(subject.frames) // _RSA_MOMENTS, 1))
    models = {"Pixels": subject.frames, "Task features": subject.task_features}
    matrices = {name: analysis.rdm(x[rows], "euclidean") for name, x in (models | layers).items()}
    found = [
        (layer, model, analysis.compare_rdms(*pair), analysis.rdm_test(*pair, gap=20))
        for layer in layers
        for model in models
        if (pair := (matrices[layer], matrices[model]))[0].any()
    ]
    return pd.DataFrame(found, columns=["layer", "model", "rho", "p"])


def _analyse(path: Path, networks: list[dict[str, Any]], moments: int, seed: int) -> Study:
    subject = synthetic_subject(moments, seed + 2)
    frames, runs, voxels = subject.frames, subject.runs, subject.voxels
    network, other = (load_network(path / layout.MODELS / found["game"]) for found in networks)
    vae = train_vae(random_frames("wheel", moments, seed + 3), moments // 4, seed=seed)

    def layers(module: Any) -> dict[str, np.ndarray]:
        return analysis.layer_activations(module, frames, LAYERS, most=300)

    own = layers(network)
    models: dict[str, Any] = {
        "DQN": own,
        "Action values": analysis.layer_activations(network, frames, ["output"]),
        "Another game": layers(other),
        "Untrained": layers(analysis.untrained(network, seed)),
        "VAE": analysis.layer_activations(vae, frames, ["output"]),
        "Pixels": analysis.pixel_features(frames),
        "Motor": analysis.motor_regressors(subject.actions),
    }
    options: dict[str, Any] = {"interval": INTERVAL, "components": _COMPONENTS}
    encoding = [
        analysis.encode(features, voxels, runs, **options).assign(
            model=name, region=subject.regions
        )
        for name, features in models.items()
    ]
    readable = own | {name: models[name]["dense"] for name in ("Another game", "Untrained")}
    readable |= {"VAE": models["VAE"]["output"], "Pixels": models["Pixels"]}
    decoding = analysis.decode_actions(readable, subject.actions, runs, components=_COMPONENTS)
    maps = analysis.layer_activations(network, frames, ["conv3"], most=None)["conv3"]
    predictivity = analysis.filter_predictivity(maps, voxels, subject.regions, runs, **options)
    invariance = analysis.nuisance_invariance(maps, subject.backgrounds)
    best = {region: int(predictivity[region].idxmax()) for region in ("task", "visual")}
    pictures = {
        f"Filter {number}, best for “{region}”": analysis.filter_pictures(
            network, frames, "conv3", number
        )
        for region, number in best.items()
    }
    tables = decoding, pd.concat(encoding), _similarity(own, subject), predictivity, invariance
    return Study(path, networks, subject, *tables, pictures)


def pixel_study(
    out: str | Path,
    steps: int = STEPS,
    moments: int = MOMENTS,
    *,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Study:
    """Train on the pixel wheel and on another game, and hold both against a synthetic subject."""
    path, counts = Path(out), (steps, steps // 4)
    progress = or_bar(progress, "steps")
    if not 400 <= moments <= 100_000 or steps < 0 or not 0 <= seed < 2**30:
        raise InputError(
            "--moments must be from 400 to 100,000, and --steps and --seed not negative"
        )
    kept = layout.RECORD, layout.STATE
    needs = [f"{layout.MODELS}/{game}/{name}" for game in layout.GAMES for name in kept]
    with claims.claim(path, needs, overwrite=overwrite) as draft:
        networks = []
        for game, count, before in zip(layout.GAMES, counts, (0, steps), strict=True):
            folder = draft.path / layout.MODELS / game
            report = part_of(progress, before, sum(counts))
            networks.append(train_dqn(game, folder, count, seed=seed, progress=report))
        study = _analyse(draft.path, networks, moments, seed)
        writing.write_record(draft, {"kind": "pixel study", "mice": 0, "complete": True})
    return replace(study, path=path)
