import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, cli

import mousesim as ms

pytest.importorskip("ale_py")
torch = pytest.importorskip("torch")

from mousesim.pixels import training  # noqa: E402
from mousesim.pixels.network import load_network, read_state  # noqa: E402


@pytest.fixture(autouse=True)
def _short_scoring(monkeypatch):
    monkeypatch.setattr(training, "_TRIALS", 100)
    monkeypatch.setattr(training, "_GAMES", 1)
    torch.set_num_threads(1)


def test_the_study_trains_and_labels_its_recordings_synthetic(capsys):
    status, summary, _ = cli(capsys, "pixels", "--out", "out", "--steps", 4000, "--moments", 400)
    record = json.loads(Path("out/models/wheel/run.json").read_text())
    assert status == 0 and record["accuracy_at_full_contrast"] > 0.9
    assert "Synthetic task" in summary and len(list(Path("out/report").glob("*.png"))) == 6
    steps = cli(capsys, "dqn", "wheel", "--out", "out/models/wheel", "--steps", 4100, "--resume")[1]
    assert "4,100 steps" in steps and float(steps.split(", ")[1].partition("%")[0]) > 90
    assert cli(capsys, "dqn", "background", "--out", "out/models/wheel", "--resume")[0] == 2


def librarys_dqn(shape, actions):
    library, gymnasium = map(pytest.importorskip, ("stable_baselines3", "gymnasium"))
    game = gymnasium.Env()
    game.observation_space = gymnasium.spaces.Box(0, 255, shape, np.uint8)
    game.action_space = gymnasium.spaces.Discrete(actions)
    return library.DQN("CnnPolicy", game, buffer_size=10, seed=0)


def test_an_archives_weights_load_and_give_the_librarys_action_values(capsys):
    model = librarys_dqn((4, 84, 84), 6)
    model.save("mine.zip")
    frames = torch.as_tensor(training.random_frames("Pong", 3))
    found = training.train_dqn("Pong", "out", 0, weights="mine.zip")
    for path in ("mine.zip", "out"):
        values = load_network(path)(frames).detach()
        assert np.allclose(values, model.q_net(frames).detach(), atol=1e-5)
    assert found["score"] <= -19 and found["started_from"] == "mine.zip"
    assert len(found["scores"]) == 4 and np.mean(found["scores"]) == found["score"]
    assert "for other frames" in cli(capsys, "dqn", "wheel", "--out", "b", "--weights", "out")[2]


def test_a_folder_that_the_librarys_trainer_wrote_resumes_with_its_optimiser():
    """0.2.0 stored Stable-Baselines3's network and torch's Adam."""
    training.train_dqn("wheel", "out", 0)
    model = librarys_dqn((1, 44, 44), 3)
    model.q_net(torch.as_tensor(training.random_frames("wheel", 8))).square().sum().backward()
    model.policy.optimizer.step()
    adam = model.policy.optimizer.state_dict()
    shutil.rmtree("out/.mousesim")
    torch.save(
        {"network": model.q_net.state_dict(), "steps": 40, "optimiser": adam}, "out/state.pt"
    )
    Path("out/run.json").touch()
    assert training.train_dqn("wheel", "out", 48, resume=True)["steps"] == 48
    kept = read_state(Path("out/state.pt"))["optimiser"]["state"]
    torch.testing.assert_close(kept, adam["state"], check_dtype=False, rtol=0, atol=0)


def test_training_goes_on_after_a_kill():
    script = (
        "import os; from mousesim.pixels import training; "
        "training._STRETCH, training._STRETCHES_PER_SAVE = 300, 2; "
        "training.train_dqn('wheel', 'out', 5000, progress=lambda n, _: n > 600 and os._exit(9))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    before, seen = read_state(Path("out/state.pt")), []
    found = training.train_dqn(
        "wheel", "out", 1200, resume=True, progress=lambda n, _: seen.append(n)
    )
    after = read_state(Path("out/state.pt"))
    assert seen == [600, 1200] and found["complete"]
    assert [state["optimiser"]["state"][0]["step"] for state in (before, after)] == [25, 50]


def test_a_network_is_not_overwritten_by_training_that_starts_from_it():
    training.train_dqn("wheel", "out", 0)
    before = Path("out/state.pt").read_bytes()
    for weights, message in [
        ("out", "would delete"),
        ("out/state.pt", "would"),
        ("no.pt", "No such"),
    ]:
        with pytest.raises(ms.InputError, match=message):
            training.train_dqn("wheel", "out", 0, weights=weights, overwrite=True)
    assert Path("out/state.pt").read_bytes() == before
    assert training.train_dqn("wheel", "out", 0, seed=1, overwrite=True)["seed"] == 1


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def test_a_file_of_weights_runs_no_code():
    torch.save({"weight": Trap()}, "trap.pt")
    torch.save({"weight": torch.zeros(3)}, "other.pt")
    for name, message in [
        ("trap.pt", "state_dict alone"),
        ("other.pt", "does not hold"),
        ("no.pt", "No such"),
    ]:
        with pytest.raises(ms.InputError, match=message):
            load_network(name)
    assert not Path("sprung").exists()


def test_damaged_weights_are_refused():
    state = librarys_dqn((1, 44, 44), 3).q_net.state_dict()
    name = list(state)[1]
    for biases, message in [(state[name][:5], "does not hold"), (state[name] * np.nan, "NaN")]:
        torch.save(state | {name: biases}, "bad.pt")
        with pytest.raises(ms.InputError, match=message):
            load_network("bad.pt")


def test_the_example_pairs_each_human_move_with_the_frames_up_to_it(real_data):
    file = real_data / "human-atari-play/b1g1_frames84.npz"
    example = runpy.run_path(str(ROOT / "examples/human_play.py"))
    frames, sides, _, _ = example["moves"]([file])
    data = np.load(file)
    last = np.flatnonzero(np.isin(data["action_raw"], [3, 54]))[-1]
    assert np.array_equal(frames[sides == 1][-1], data["frames"][last - 3 : last + 1])
    first = np.flatnonzero(np.isin(data["action_raw"], [3, 4, 53, 54]))[0]
    assert np.array_equal(example["moves"]([file], True)[0][0], data["frames"][first - 4 : first])
    court = np.full((2, 84, 84), 87, np.uint8)
    court[0, 24, 32], court[0, 30:35, 9], court[0, 50:55, 74] = 236, 148, 148
    places = example["objects"](court)
    assert list(places[0]) == [20, 10, 18, 38] and np.isnan(places[1]).all()
