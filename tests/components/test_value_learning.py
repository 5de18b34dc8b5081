from typing import ClassVar

import numpy as np
import pytest
from helpers import small

import mousesim as ms

torch = pytest.importorskip("torch")

CELLS, SLIP, COST, DISCOUNT = 4, 0.2, -0.1, 0.9


class Corridor(ms.Task):
    """Four cells, with -1 past the left end and +1 past the right. A move slips back at times."""

    columns: ClassVar = ("cell",)
    cell: int = ms.State(0)
    plant: ms.Wheel = ms.Link()

    def max_ticks(self):
        return 10_000

    def start_trial(self, rng):
        self.cell = int(rng.random() * CELLS)

    def stimulus(self):
        return float(self.cell)

    def step(self, rng):
        self.cell += int(self.plant.position) * (-1 if rng.random() < SLIP else 1)
        self.plant.position = 0.0
        self.done = not 0 <= self.cell < CELLS
        return float(np.sign(self.cell)) if self.done else COST

    def conclude(self, outcome):
        pass


class OneHot(ms.Belief):
    cell: int = ms.State(0)

    def update(self, evidence, engaged, rng):
        self.cell = int(evidence)

    def inputs(self, engaged):
        return self.cell == 0, self.cell == 1, self.cell == 2, self.cell == 3


def by_dynamic_programming(policy=None):
    """Q, cells × actions: of the given probabilities, or else the best."""
    values, cells = np.zeros(CELLS), np.arange(CELLS) + 1
    for _ in range(500):
        worth = np.array([-1, *(COST + DISCOUNT * values), 1])
        q = np.array(
            [(1 - SLIP) * worth[cells + a] + SLIP * worth[cells - a] for a in (-1, 0, 1)]
        ).T
        values = q.max(axis=1) if policy is None else (policy * q).sum(axis=1)
    return q


def trained(policy, rule, trials):
    mouse = {"sensor": {"noise": 0}, "attention": "AlwaysEngaged", "belief": OneHot}
    mouse |= {"policy": policy, "learning_rule": rule | {"discount": DISCOUNT}}
    return ms.Mouse(scenario=small(trials, task=Corridor, mouse=mouse), engine="compiled").run()


def outputs(policy, stack=0):
    return policy.to_torch(stack)(torch.eye(CELLS)).detach()


def test_td_lambda_finds_the_values_of_its_policy_at_any_lambda():
    for decay in (0, 0.8):
        rule = {"type": "TDLambda", "trace_decay": decay, "learning_rate": 0.00015}
        found = outputs(trained({"type": "DeepPolicy", "layers": 0}, rule, 120_000).policy)
        chances = found[:, :3].softmax(1).numpy()
        true = (chances * by_dynamic_programming(chances)).sum(axis=1)
        assert found[:, 3].numpy() == pytest.approx(true, abs=0.04) and np.ptp(true) > 0.4


def test_td_lambda_does_not_diverge_at_a_high_rate():
    rule = {"type": "TDLambda", "learning_rate": 5}
    found = outputs(trained({"type": "DeepPolicy", "layers": 0}, rule, 2000).policy)
    assert found[:, 3].abs().max() < 3


def test_q_learning_finds_the_best_values_while_it_explores():
    table = {"type": "QTable", "bins": [2], "low": [0], "epsilon": 0.7}
    policy = trained(table, {"type": "QLearning", "learning_rate": 0.001}, 100_000).policy
    found = policy.table[[policy.cell(row) for row in np.eye(CELLS)]]
    assert found == pytest.approx(by_dynamic_programming(), abs=0.05)


def test_dqn_finds_the_best_values():
    rule = {"type": "DQN", "learning_rate": 0.0001, "buffer_steps": 50_000}
    policy = trained({"type": "QNetwork", "units": 20, "epsilon": 0.7}, rule, 20_000).policy
    assert outputs(policy).numpy() == pytest.approx(by_dynamic_programming(), abs=0.07)


def test_the_actor_finds_the_best_policy_and_the_critic_its_values():
    network = {"type": "DeepPolicy", "units": 20, "value_head": "separate"}
    rule = {"type": "ActorCritic", "learning_rate": 0.0002, "entropy_bonus": 0.01}
    policy = trained(network, rule, 60_000).policy
    best = by_dynamic_programming()
    assert list(outputs(policy).argmax(1)) == list(best.argmax(axis=1))
    assert outputs(policy, 1)[:, 0].numpy() == pytest.approx(best.max(axis=1), abs=0.08)


def by_hand(policy, rule):
    mouse = ms.Mouse(
        scenario=small(mouse={"policy": policy, "learning_rule": rule}), engine="python"
    )
    rng = np.random.default_rng(0)
    mouse.policy.weights[:] += rng.normal(0, 0.1, mouse.policy.weights.size)
    mouse.run_trial()
    return mouse.policy, mouse.learning_rule, rng


def fill(rule, rng):
    rows = len(rule.kept)
    rule.kept_inputs[:] = rng.normal(size=rule.kept_inputs.shape)
    kept = rng.integers(3, size=rows), rng.normal(size=rows), 0.9 * (rng.random(rows) < 0.7)
    rule.kept[:] = np.column_stack([*kept, rng.random(rows) < 0.8])
    return torch.tensor(rule.kept_inputs), *torch.tensor(rule.kept, dtype=torch.float32).T


def assert_same_gradient(policy, networks):
    policy.weights = policy.gradient  # so that `matrices` cuts up the gradient
    for stack, network in enumerate(networks):
        ours = [part for layer in policy.matrices(stack) for part in layer]
        for part, parameter in zip(ours, network.parameters(), strict=True):
            assert parameter.grad.any() and np.allclose(part, parameter.grad, atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize("head", ["shared", "separate"])
@pytest.mark.parametrize(
    ("layers", "units", "activation"),
    [(0, 1, "tanh"), (1, 64, "tanh"), (3, 70, "relu"), (2, 5, "tanh")],
)
def test_the_actor_critics_gradient_is_torchs(head, layers, units, activation):
    shape = {"layers": layers, "units": units, "activation": activation, "value_head": head}
    settings = {
        "steps_per_update": 9,
        "trace_decay": 0.8,
        "entropy_bonus": 0.3,
        "value_weight": 0.4,
    }
    policy, rule, rng = by_hand(
        {"type": "DeepPolicy", **shape}, {"type": "ActorCritic", **settings}
    )
    inputs, actions, rewards, discounts, engaged = fill(rule, rng)
    rule.find_gradient(0.7)
    networks = [policy.to_torch(stack) for stack in range(policy.stacks)]
    found = torch.cat([network(inputs) for network in networks], 1)
    actor, values = torch.distributions.Categorical(logits=found[:, :3]), found[:, 3]
    errors = (rewards + discounts * torch.cat([values[1:], torch.tensor([0.7])]) - values).detach()
    advantages = torch.tensor(
        [sum(errors[k] * (0.8 * discounts[t:k]).prod() for k in range(t, 9)) for t in range(9)]
    )
    gain = engaged * (advantages * actor.log_prob(actions) + 0.3 * actor.entropy())
    (gain - 0.4 * (advantages + values.detach() - values) ** 2).mean().backward()
    assert_same_gradient(policy, networks)


def test_dqns_gradient_is_torchs_and_its_targets_come_from_the_old_weights():
    policy, rule, rng = by_hand("QNetwork", {"type": "DQN", "buffer_steps": 12, "batch": 5})
    inputs, actions, rewards, discounts, _ = fill(rule, rng)
    rule.drawn[:] = [3, 11, 3, 12, 20]
    rule.find_gradient()
    rows, network = rule.drawn % 12, policy.to_torch()
    policy.weights = rule.target_weights
    future = policy.to_torch()(inputs[(rows + 1) % 12]).max(1).values.detach()
    taken = network(inputs)[rows, actions[rows].long()]
    (-((rewards[rows] + discounts[rows] * future - taken) ** 2)).mean().backward()
    assert_same_gradient(policy, [network])


def test_reinforces_gradient_passes_through_a_deep_policy_but_not_its_silenced_units():
    policy, _, rng = by_hand({"type": "DeepPolicy", "value_head": "none"}, "Reinforce")
    policy.past_inputs[:150] = rng.normal(size=(150, 3))
    policy.perturbed, policy.unit_gain[[3, 70]] = True, 0
    policy.backward(errors := rng.normal(0, 0.1, (150, 3)).astype(np.float32))
    network, gains = policy.to_torch(), torch.tensor(policy.unit_gain).float().reshape(2, -1)
    first = network[:2](torch.tensor(policy.past_inputs[:150])) * gains[0]
    (network[4](network[2:4](first) * gains[1]) * torch.tensor(errors)).sum().backward()
    assert_same_gradient(policy, [network])


def test_the_recorded_error_is_the_td_error():
    variables = ["learning_rule.prediction_error", "policy.value", "reward"]
    changes = {"record": {"all": {"variables": variables, "every": "tick", "trials": [30]}}}
    mouse = ms.Mouse(scenario=ms.load_scenario("learning-rules", changes), group="actor-critic")
    mouse.run_trials(30)
    error, value, reward = mouse.recording("all")[variables].to_numpy().T
    expected = reward[:-1] + 0.99 * value[1:] - value[:-1]
    expected[-1] += reward[-1] - value[-1]
    assert error[1:] == pytest.approx(expected) and abs(error[-1]) > 0.1


@pytest.mark.parametrize(
    ("policy", "rule", "message"),
    [
        ("MLPPolicy", "ActorCritic", "needs a DeepPolicy"),
        ("DeepPolicy", "DQN", "needs a QNetwork"),
        ("QNetwork", "TDLambda", "value_head is shared or separate"),
        ({"type": "QTable", "bins": [3, 3]}, "QLearning", "1 or 3 entries"),
        ({"type": "QTable", "bins": [9999]}, "QLearning", "fewer bins"),
        ({"type": "DeepPolicy", "units": 4096, "layers": 9}, "ActorCritic", "may have 20,000,000"),
    ],
)
def test_parts_that_do_not_fit_are_named(policy, rule, message):
    with pytest.raises(ms.InputError, match=message):
        ms.validate(small(mouse={"policy": policy, "learning_rule": rule}))
