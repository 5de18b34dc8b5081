"""A plain stack runs compiled, and gives torch's own numbers."""

import numpy as np
import pytest
import torch
from helpers import small
from torch import nn
from torch.nn import functional

import mousesim as ms
from mousesim.components.torch_stacks import layers_of


class Written(nn.Module):
    def __init__(self):
        super().__init__()
        self.out, self.unused = nn.Linear(9, 3, bias=False), nn.Linear(2, 2)
        self.layers = nn.ModuleList([nn.Linear(3, 70), nn.Linear(70, 9)])
        self.layers[0].bias.requires_grad_(False)

    def forward(self, x):
        for layer in self.layers:
            x = functional.leaky_relu(layer(x), 0.2)
        return functional.log_softmax(self.out(x), dim=-1)


class Skipping(Written):
    def forward(self, x):
        return super().forward(x) + x


class Counting(Written):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return super().forward(x)


def around(*middle):
    return nn.Sequential(nn.Linear(3, 20), *middle, nn.Linear(20, 3))


def hooked():
    (network := around(nn.Tanh()))[1].register_forward_hook(lambda module, x, y: 2 * y)
    return network


ACTIVATIONS = nn.ReLU(), nn.Tanh(), nn.Sigmoid(), nn.ELU(0.7), nn.Softplus(), nn.SiLU(), nn.GELU()
PLAIN = [*map(around, (*ACTIVATIONS, nn.GELU("tanh"), nn.Identity())), nn.Linear(3, 3), Written()]


@pytest.mark.parametrize("module", PLAIN)
def test_logits_and_gradients_are_autograds(module):
    mouse = ms.Mouse(None, small(), policy=ms.TorchPolicy(module=module), engine="python")
    policy, rng = mouse.policy, np.random.default_rng(0)
    policy.reserve(40)
    inputs = rng.normal(0, 1, (40, 3)) * np.geomspace(0.01, 100, 40)[:, None]
    errors, logits = rng.normal(0, 1, (40, 3)).astype(np.float32), []
    policy.start_trial(rng)
    for row in inputs:
        policy.forward(row, rng)
        logits.append(policy.logits.copy())
    policy.backward(errors)
    expected = policy.network(torch.tensor(inputs, dtype=torch.float32))
    parts = torch.autograd.grad(
        expected, policy.trained(), torch.tensor(errors), materialize_grads=True
    )
    assert layers_of(policy.network)
    np.testing.assert_allclose(logits, expected.detach(), rtol=1e-5, atol=2e-5)
    np.testing.assert_allclose(
        policy.gradient, torch.cat([p.ravel() for p in parts]), rtol=1e-4, atol=2e-4
    )
    policy.start_trial(rng)
    policy.weights[:] *= 0.5  # as a rule may, within a trial
    policy.forward(inputs[20], rng)
    np.testing.assert_allclose(
        policy.logits, policy.network(torch.tensor(inputs[20:21]).float())[0].detach(), atol=1e-5
    )


def test_what_is_no_plain_stack_is_left_to_torch():
    twice = nn.Linear(20, 20)
    odd = [nn.Dropout(0.1), nn.LayerNorm(20), nn.Softplus(beta=2), nn.LogSoftmax(1), nn.ReLU6()]
    others = [*map(around, odd), around(twice, twice), around(nn.Tanh(), nn.ReLU()), hooked()]
    assert [layers_of(module) for module in (*others, Skipping(), Counting())] == [None] * 10


@pytest.mark.parametrize(("module", "engine"), [(Written(), "compiled"), (Skipping(), "mixed")])
def test_both_engines_give_the_same_trials_and_leave_the_weights_in_the_module(module, engine):
    python, fast = (
        ms.Mouse(None, small(12), policy=ms.TorchPolicy(module=module), engine=name).run()
        for name in ("python", "auto")
    )
    assert fast.engines_used == {engine} and fast.trials.equals(python.trials)
    assert torch.equal(fast.policy.module.out.weight, python.policy.network.out.weight)
    assert not torch.equal(fast.policy.module.out.weight, module.out.weight)
