import dataclasses

import numpy as np
import pytest

pytest.importorskip("ale_py")
torch = pytest.importorskip("torch")

from mousesim.components.base import aligned_zeros  # noqa: E402
from mousesim.pixels.games import COPIES  # noqa: E402
from mousesim.pixels.learning import BATCH, Learner  # noqa: E402
from mousesim.pixels.network import load_network  # noqa: E402
from mousesim.pixels.playing import Player  # noqa: E402
from mousesim.pixels.sparse import Layout, Pass, tiled, untiled  # noqa: E402


def in_torch(tensors):
    torch.save({i: torch.tensor(tensor) for i, tensor in enumerate(tensors)}, "weights.pt")
    return load_network("weights.pt")


@pytest.mark.parametrize(
    ("depth", "size", "actions", "changed"), [(4, 84, 6, 0.002), (4, 84, 18, 1), (1, 44, 3, 0.1)]
)
def test_values_gradients_and_steps_are_those_of_torch(depth, size, actions, changed):
    rng, layout = np.random.default_rng(0), Layout(depth, size, actions, centre=87)
    background = rng.choice(np.uint8([87, 236]), (1, size, size))
    objects = rng.integers(256, size=(12, size, size), dtype=np.uint8)
    frames = np.where(rng.random(objects.shape) < changed, objects, background)
    frames[0], stacks = background, rng.integers(12, size=(5, depth))
    stacks[0] = 0
    tensors = [rng.normal(0, p[0].size ** -0.5 / p.ndim * 2, p.shape) for p in layout.positions]
    tensors[1::2] = [biases / 20 for biases in tensors[1::2]]
    network, pictures = in_torch(tensors), torch.tensor(frames[stacks]).float()
    adam = torch.optim.Adam(network.parameters(), 1e-4, maximize=True)
    weights, moments = layout.pack(tensors), aligned_zeros((2, layout.size))
    work = Pass(layout, 5)
    work.expect(tiled(background)[0])
    for step in (1, 2):
        ours, theirs = work.values(weights, tiled(frames), stacks), network(pictures - 87)
        assert np.allclose(ours, theirs.detach(), atol=1e-4)
        slopes, before = rng.normal(size=ours.shape), moments[0].copy()
        work.climb(weights, moments, slopes, step, 1e-4)
        adam.zero_grad()
        (theirs * torch.tensor(slopes)).sum().backward()
        gradients = layout.unpack((moments[0] - 0.9 * before) / 0.1)
        for gradient, own in zip(gradients, network.parameters(), strict=True):
            assert np.linalg.norm(gradient - own.grad.numpy()) < 1e-3 * own.grad.norm()
        adam.step()
    plain = in_torch(layout.centred(layout.unpack(weights), -1))
    assert np.allclose(plain(pictures).detach(), network(pictures - 87).detach(), atol=1e-3)


class Counting:
    """A frame shows the time and its copy. Episodes last 7 steps, and each pays its time."""

    time = 0

    def step(self, actions):
        self.time += 1
        screens = np.zeros((COPIES, 1, 84, 84), np.uint8)
        screens[:, 0, 0, 0], screens[:, 0, 0, 1] = self.time, range(COPIES)
        ends = np.full(COPIES, self.time % 7 == 0)
        return screens, np.full(COPIES, self.time), ends, np.zeros(COPIES, bool), {}


def test_recalled_moves_keep_to_their_copy_and_episode_as_the_memory_wraps():
    player = Player("pong", np.random.default_rng(0), 30 * COPIES, training=True)
    player.games = Counting()
    for _ in range(100):
        player.play(None, 1)
    stacks, _, returns, later, weights = player.recall(1000, 3, 0.5, spare=5 * COPIES)
    for _ in range(5):
        player.play(None, 1)
    seen, then = (untiled(player.frames[own])[:, :, 0, :2].astype(int) for own in (stacks, later))
    now = seen[:, -1, 0]
    assert set(now) == set(range(79, 98)) and not np.ptp([seen, then], axis=(0, 2))[:, 1].any()
    left = 7 - now % 7
    assert np.array_equal(seen[..., 0], np.maximum(now + np.c_[-3:1], now - now % 7).T)
    assert np.array_equal(returns, sum((now + 1 + k) / 2**k * (k < left) for k in range(3)))
    assert np.array_equal(weights, (left > 3) / 8) and np.array_equal(then[:, -1, 0], now + 3)


def learner(seed):
    own = Learner("pong", np.random.default_rng(seed))
    own.settings = dataclasses.replace(own.settings, warm_up=100, randomness=([0], [0.5]))
    own.advance(200)
    return own


def test_a_seed_gives_one_network_whatever_the_threads_do():
    first, again, other = map(learner, (0, 0, 1))
    assert first.updates == 25 and np.array_equal(first.weights, again.weights)
    assert not np.array_equal(first.weights, other.weights)


def test_the_recent_network_chooses_and_the_target_network_values():
    own = learner(0)
    biases = own.layout.positions[-1]
    own.recent[:], own.target[:] = 0, 0
    own.recent[biases], own.target[biases] = [0, 0, 1, 0, 0, 0], [9, 9, 5, 9, 9, 9]
    own.player.rewards[:] = 0
    assert own._batch()[2] == pytest.approx([5 * own.settings.discount**own.settings.ahead] * BATCH)
