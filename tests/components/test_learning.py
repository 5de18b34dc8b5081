import copy

import numpy as np
import pytest
from helpers import small

import mousesim as ms

torch = pytest.importorskip("torch")
nn = torch.nn

TICKS = {
    "every": "tick",
    "variables": ["belief.mean", "belief.variance", "engaged", "action", "reward"],
}


def objective(network, ticks, rule):
    """REINFORCE's objective for one recorded trial, written from the paper's equation 9."""
    inputs = ticks[["belief.mean", "belief.variance", "engaged"]].to_numpy(np.float32)
    log_p = torch.log_softmax(network(torch.tensor(inputs)), 1)
    rewards = ticks.reward.to_numpy()
    returns = [
        rewards[t:] @ rule.discount ** np.arange(len(rewards) - t) for t in range(len(rewards))
    ]
    weights = torch.tensor(returns * ticks.engaged.to_numpy())
    total = (weights * log_p[np.arange(len(ticks)), ticks.action.to_list()]).sum()
    entropy = -(log_p.exp() * log_p).sum(1)
    total = total + rule.entropy_bonus * (entropy * torch.tensor(ticks.engaged.to_numpy())).sum()
    return total / ticks.engaged.sum() if rule.average else total


@pytest.mark.parametrize(
    ("policy", "rule"),
    [
        ({"units": 64}, {"learning_rate": 0.01, "entropy_bonus": 2.0}),
        ({"units": 77, "activation": "relu"}, {"optimiser": "ascent", "average": False}),
    ],
)
def test_compiled_learning_follows_torch(policy, rule):
    distracted = {"engaged_time": 0.05, "disengaged_time": 0.03}
    scenario = small(record={"ticks": TICKS})
    mouse = ms.Mouse(
        None, scenario, policy=policy, learning_rule=rule, attention=distracted, engine="compiled"
    )
    network, rule = mouse.policy.to_torch(), mouse.learning_rule
    kind = torch.optim.Adam if rule.optimiser == "adam" else torch.optim.SGD
    optimiser = kind(network.parameters(), lr=rule.learning_rate, maximize=True)
    start = mouse.policy.weights.copy()
    for trial in range(1, 11):
        mouse.run_trial()
        optimiser.zero_grad()
        objective(network, mouse.recording("ticks").query(f"trial == {trial}"), rule).backward()
        optimiser.step()
        gradient = mouse.policy.model_copy(update={"weights": mouse.policy.gradient}).layers()
        for theirs, ours, slope in zip(
            network.parameters(), mouse.policy.layers(), gradient, strict=True
        ):
            np.testing.assert_allclose(slope, theirs.grad, rtol=2e-3, atol=2e-4)
            np.testing.assert_allclose(ours, theirs.detach(), atol=2e-5)
    assert not mouse.recording("ticks").engaged.all()
    assert np.abs(mouse.policy.weights - start).max() > 0.01


@pytest.mark.parametrize(("n_inputs", "units", "n_actions"), [(1, 5, 2), (7, 130, 64), (5, 64, 4)])
def test_backward_matches_autograd_for_any_sizes(n_inputs, units, n_actions):
    policy, rng = ms.MLPPolicy(units=units), np.random.default_rng(0)
    policy.n_inputs, policy.n_actions = n_inputs, n_actions
    policy.setup(rng)
    policy.reserve(9)
    inputs, errors = rng.normal(size=(9, n_inputs)), rng.normal(size=(9, n_actions)).astype("f")
    for row in inputs:
        policy.forward(row, rng)
    policy.backward(errors)
    network = policy.to_torch()
    logits = network(torch.tensor(inputs).float())
    logits.backward(torch.tensor(errors))
    np.testing.assert_allclose(policy.logits, logits[-1].detach(), atol=1e-5)
    policy.weights = policy.gradient
    for theirs, ours in zip(network.parameters(), policy.layers(), strict=True):
        np.testing.assert_allclose(ours, theirs.grad, atol=2e-5)


def test_weights_go_to_torch_and_back():
    first, second = (ms.Mouse(None, small(), number=n).policy for n in (1, 2))
    second.load_torch(first.to_torch())
    np.testing.assert_array_equal(first.weights, second.weights)
    with pytest.raises(ValueError, match="expected"):
        second.load_torch(nn.Sequential(nn.Linear(3, 64), nn.ReLU(), nn.Linear(64, 3)))


class Recurrent(nn.Module):
    def __init__(self, n_inputs, n_actions):
        super().__init__()
        self.cell, self.out = nn.LSTMCell(n_inputs, 8), nn.Linear(8, n_actions)
        self.dropout = nn.Dropout(0.1)

    def forward(self, inputs, memory):
        memory = self.cell(inputs, memory)
        return self.out(self.dropout(memory[0])), memory


class LSTMPolicy(ms.TorchPolicy):
    recurrent: bool = True

    def build(self, n_inputs, n_actions):
        return Recurrent(n_inputs, n_actions)


def test_a_recurrent_policy_keeps_the_contract_and_leaves_torchs_generator_alone():
    before = torch.get_rng_state()
    ms.check_component(LSTMPolicy(keep_memory=True), small(), compiles=False, trials=8)
    assert torch.equal(before, torch.get_rng_state())


def test_gradients_reach_back_through_a_recurrent_policy():
    mouse = ms.Mouse(None, small(), policy=LSTMPolicy, engine="python")
    recurrent = mouse.policy.network.cell.weight_hh.detach().clone()
    mouse.run_trials(3)
    assert (mouse.policy.network.cell.weight_hh != recurrent).float().mean() > 0.9


def test_a_torch_copy_of_the_built_in_network_learns_the_same():
    class Twin(ms.MLPPolicy):
        def forward(self, inputs, rng):
            rng.bit_generator.random_raw()  # TorchPolicy spends one number on seeding torch
            super().forward(inputs, rng)

    ours = ms.Mouse(None, small(), policy=Twin, engine="python")
    theirs = ms.Mouse(
        None, small(), policy=ms.TorchPolicy(module=ours.policy.to_torch()), engine="python"
    )
    assert ours.run().trials.equals(theirs.run().trials)
    np.testing.assert_allclose(
        ours.policy.layers()[2], theirs.policy.network[2].weight.detach(), atol=1e-5
    )


@pytest.mark.parametrize("layers", ["readout", "both"])
def test_fast_and_slow_parts_follow_their_equations(layers):
    rule = ms.FastSlowReinforce(
        optimiser="ascent",
        learning_rate=0.01,
        weight_decay=0.02,
        settling_trials=10,
        fast_rate=0.05,
        fast_lifetime=4,
        fast_layers=layers,
    )
    mouse = ms.Mouse(None, small(), learning_rule=rule, engine="python")
    slow = mouse.policy.weights.astype(float)
    fast, plastic = np.zeros_like(slow), (np.arange(slow.size) >= 4 * 64) | (layers == "both")
    for n in range(1, 21):
        mouse.run_trial()
        gradient = mouse.policy.gradient
        slow += (0.01 * gradient - 0.02 * slow) / (1 + (n / 10) ** 2)
        fast = 0.75 * fast + 0.05 * gradient * plastic
        np.testing.assert_allclose(mouse.policy.weights, slow + fast, atol=1e-5)


def test_a_copy_of_a_torch_mouse_goes_on_learning_like_the_original():
    mouse = ms.Mouse(None, small(8), policy=LSTMPolicy, engine="python")
    mouse.run_trials(2)
    twin = copy.deepcopy(mouse)
    assert twin.run().trials.equals(mouse.run().trials)
    assert torch.equal(twin.policy.network.out.weight, mouse.policy.network.out.weight)
