"""Mechanisms in the trial loop."""

import copy

import numpy as np
import pytest
from helpers import small

import mousesim as ms
from mousesim.components.logit_use import only

torch = pytest.importorskip("torch")


class Everywhere(ms.Mechanism):
    """Has every hook, draws in each, and links to slots that lead back to it."""

    size: float = 0.1
    calls: int = ms.State(0)
    sessions: int = ms.State(0)
    policy: ms.Policy = ms.Link()
    learning_rule: ms.Reinforce = ms.Link()

    def start_session(self, rng):
        self.sessions += 1

    def on_stimulus(self, stimulus, rng):
        return stimulus + self.size * rng.random()

    def on_evidence(self, evidence, rng):
        return evidence - self.size * rng.random()

    def on_attention(self, engaged, rng):
        return engaged and rng.random() > self.size

    def on_logits(self, logits, rng):
        self.calls += 1
        logits[0] *= 1 + self.size * rng.random() + 1e-4 * self.learning_rule.updates
        logits[-1] += self.size * self.policy.hidden[0]


class Idle(ms.Mechanism):
    level: float = ms.State(2.0)


def test_both_engines_call_each_hook_once_and_agree():
    scenario = small(15, 2, record={"r": {"variables": ["idle.level", "all.calls"]}})
    scenario["interventions"] = {"x": {"set": {"all.size": 0.3}, "reset": "idle", "fraction": 0.5}}
    mechanisms = {"all": Everywhere, "idle": Idle, "habit": "Habit"}
    python, compiled = (
        ms.Mouse(None, scenario, mechanisms=mechanisms, engine=engine).run()
        for engine in ("python", "compiled")
    )
    assert compiled.engines_used == {"compiled"} and compiled.trials.equals(python.trials)
    np.testing.assert_array_equal(compiled.policy.weights, python.policy.weights)
    assert compiled.recording("r")["all.calls"].equals(python.trials.n_ticks.cumsum())
    assert compiled.all.sessions == 2 and compiled.all.size == 0.1


class Draws(ms.Mechanism):
    drawn: float = ms.State(0.0)

    def on_evidence(self, evidence, rng):
        self.drawn = rng.random()
        return evidence


def test_a_stream_goes_by_its_name_and_disturbs_no_other():
    def run(*names):
        mechanisms = dict.fromkeys(names, Draws)
        return ms.Mouse(None, small(3), mechanisms=mechanisms, engine="python").run()

    none, one, both = run(), run("a"), run("b", "a")
    assert one.a.drawn == both.a.drawn != both.b.drawn and both.trials.equals(none.trials)


class Push(ms.Mechanism):
    def on_logits(self, logits, rng):
        logits[-1] += 0.7
        logits[0] -= 0.7


class Bend(ms.Mechanism):
    def on_logits(self, logits, rng):
        logits[:] = 3 * np.tanh(logits) + 0.5 * logits[0]


class Scale(ms.Mechanism):
    def on_logits(self, logits, rng):
        logits *= 3
        logits[0] /= -2


SCALE = torch.tensor([-1.5, 3, 3])
PUSH = torch.tensor([-0.7, 0, 0.7])
IN_TORCH = {
    (Push,): lambda x: x + PUSH,
    (Scale, Push, Scale): lambda x: (x * SCALE + PUSH) * SCALE,
    (Push, Bend): lambda x: 3 * torch.tanh(x + PUSH) + 0.5 * (x + PUSH)[:, :1],
    (Bend, Push): lambda x: 3 * torch.tanh(x) + 0.5 * x[:, :1] + PUSH,
}
TICKS = {"every": "tick", "variables": ["belief.mean", "belief.variance", "action", "reward"]}


def first_trial(stack, **changes):
    """The mouse, a copy of its network at birth, and the ticks of one trial."""
    mechanisms = {f"m{i}": cls for i, cls in enumerate(stack)}
    changes |= {"mechanisms": mechanisms, "attention": "AlwaysEngaged", "plant.bound": 8}
    mouse = ms.Mouse(None, small(record={"r": TICKS}), engine="python", **changes)
    policy = mouse.policy
    network = policy.to_torch() if hasattr(policy, "to_torch") else copy.deepcopy(policy.network)
    mouse.run_trial()
    ticks = mouse.recording("r").assign(engaged=1)
    inputs = torch.tensor(ticks[["belief.mean", "belief.variance", "engaged"]].to_numpy(np.float32))
    return mouse, network, inputs, ticks


@pytest.mark.parametrize("stack", IN_TORCH)
@pytest.mark.parametrize("policy", ["MLPPolicy", "TorchPolicy"])
def test_reinforce_sees_the_gradient_of_the_policy_that_acted(policy, stack):
    rule = ms.Reinforce(discount=1, average=False, entropy_bonus=2)
    mouse, network, inputs, ticks = first_trial(stack, policy=policy, learning_rule=rule)
    log_p = torch.log_softmax(IN_TORCH[stack](network(inputs)), 1)
    np.testing.assert_allclose(mouse.policy.probabilities, log_p[-1].exp().detach(), rtol=1e-4)
    returns = torch.tensor(ticks.reward[::-1].cumsum()[::-1].to_numpy().copy())
    taken = log_p[np.arange(len(ticks)), ticks.action.to_list()]
    ((returns * taken).sum() - 2 * (log_p.exp() * log_p).sum()).backward()
    np.testing.assert_allclose(
        mouse.policy.gradient[-3:], network[-1].bias.grad, rtol=1e-3, atol=1e-3
    )


@pytest.mark.parametrize("stack", IN_TORCH)
def test_so_does_the_actor_critic(stack):
    rule = ms.ActorCritic(learning_rate=0, steps_per_update=1, entropy_bonus=2, discount=1)
    mouse, network, inputs, ticks = first_trial(stack, policy="DeepPolicy", learning_rule=rule)
    log_p = torch.log_softmax(IN_TORCH[stack](network(inputs[-1:])[:, :3]), 1)[0]
    last = ticks.iloc[-1]  # the value is 0 at birth, so the advantage is the reward
    (last.reward * log_p[last.action] - 2 * (log_p.exp() * log_p).sum()).backward()
    np.testing.assert_allclose(
        mouse.policy.gradient[-4:-1], network[-1].bias.grad[:3], rtol=1e-3, atol=1e-4
    )


class Never(ms.Mechanism):
    def on_logits(self, logits, rng):
        logits[0] = -np.inf


@pytest.mark.parametrize("rule", ["Reinforce", "ActorCritic", "QLearning", "DQN"])
def test_an_action_can_be_ruled_out_under_every_rule(rule):
    changes = {"learning_rule": rule, "mechanisms": {"never": Never}, "task.timeout": 0.3}
    if rule in ("QLearning", "DQN"):
        changes |= {"policy.epsilon": 0, "policy.exploration_trials": 0}
    mouse = ms.Mouse(None, small(8, record={"r": TICKS}), engine="python", **changes).run()
    assert mouse.recording("r").action.min() > 0
    assert np.isfinite(
        getattr(mouse.policy, "weights", 0) + getattr(mouse.policy, "value", 0)
    ).all()


@pytest.mark.parametrize(
    ("body", "adds"),
    [
        ("x[-1] += self.tick; x[0] -= rng.random()", True),
        ("x += np.ones(len(x)) / x.size", True),
        ("super().on_logits(x, rng); x[1] -= 1", True),
        ("x[0] += x[1]", False),
        ("x += x", False),
        ("x *= 2", False),
        ("x[0] = 1.0", False),
        ("y = x; y[0] += y[1]", False),
        ("x[0] += 1 if x[0] > 0 else 0", False),
        ("np.negative(x, x)", False),
        ("x[0] += sum([x[k] for k in (1, 2)])", False),
        ("x[0] += self.policy.logits[1]", False),
    ],
)
def test_slopes_are_skipped_only_where_they_must_be_one(body, adds):
    names = {"ms": ms, "np": np, "__name__": "example"}
    exec(f"class Mine(ms.Mechanism):\n def on_logits(self, x, rng):\n  {body}", names)
    assert only(names["Mine"], "+=", "-=") == adds


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("on_stimulus(self, x, rng): x + 1", "Mine.on_stimulus must return"),
        ("on_evidence(self, x, rng): return np.nan", "Mine.on_evidence must return"),
        ("on_attention(self, x, rng): return 0.5", "Mine.on_attention must return"),
        ("on_logits(self, x, rng): return x + 1", "Mine.on_logits makes new logits"),
        ("on_logits(self, x, rng): x = x * 2", "Mine.on_logits makes new logits"),
        ("on_logits(self, x, rng): x[:] = x * np.random.rand()", "must draw only from rng"),
        ("on_logit(self, logits, rng): logits += 1", "did you mean 'on_logits'"),
    ],
)
def test_a_hook_that_would_not_act_is_named(method, message):
    names = {"ms": ms, "np": np, "__name__": "example"}
    exec(f"class Mine(ms.Mechanism):\n def {method}", names)
    with pytest.raises(ms.MousesimError, match=message):
        ms.Mouse(None, small(), mechanisms={"mine": names["Mine"]}, engine="python").run_trial()


def test_a_policy_that_would_pass_a_mechanism_by_is_refused():
    class Plain(ms.Policy):
        def act(self, inputs, rng):
            return 0

    class Argmax(ms.MLPPolicy):
        def act(self, inputs, rng):
            self.forward(inputs, rng)
            return int(self.logits.argmax())

    class Doubled(ms.MLPPolicy):
        def act(self, inputs, rng):
            return super().act(2 * inputs, rng)

    def mouse(policy):
        changes = {"policy": policy, "learning_rule": "NoLearning", "mechanisms": {"never": Never}}
        return ms.Mouse(None, small(3), engine="python", **changes)

    for policy in (Plain, Argmax):
        with pytest.raises(ms.InputError, match=f"'never' changes logits, which {policy.__name__}"):
            mouse(policy)
    assert (mouse(Doubled).run().trials.choice == 1).all()


class Integrating(ms.SoftmaxPolicy):
    """Builds on one logit, and never writes the others."""

    def forward(self, inputs, rng):
        self.logits[1] -= 0.01


@pytest.mark.parametrize("engine", ["python", "compiled"])
def test_changes_do_not_pile_up_in_logits_that_a_policy_keeps(engine):
    scenario = small(3, record={"r": {"variables": "policy.logits", "every": "tick"}})
    changes = {"policy": Integrating, "learning_rule": "NoLearning", "mechanisms": {"push": Push}}
    logits = np.stack(
        ms.Mouse(None, scenario, engine=engine, **changes).run().recording("r")["policy.logits"]
    )
    np.testing.assert_allclose(logits, [[-0.7, -0.01 * (t + 1), 0.7] for t in range(len(logits))])


def test_a_try_leaves_no_trace_in_scratch():
    class Timed(Bend):
        ticks: int = ms.Scratch(0)

        def on_logits(self, logits, rng):
            self.ticks += 1
            super().on_logits(logits, rng)

    mouse = ms.Mouse(None, small(2), mechanisms={"timed": Timed}, engine="python").run()
    assert mouse.timed.ticks == mouse.trials.n_ticks.sum()


def test_an_intervention_leaves_what_a_mechanism_does_on_other_trials():
    class Dimming(ms.Mechanism):
        sensor: ms.Sensor = ms.Link()

        def end_trial(self, outcome, rng):
            self.sensor.noise += 1

    scenario = small(6, interventions={"laser": {"set": {"sensor.noise": 0}, "trials": [3]}})
    mouse = ms.Mouse(None, scenario, mechanisms={"dim": Dimming}, engine="python")
    assert mouse.run().sensor.noise == 5.5


def test_a_gain_that_could_not_act_stops_the_run():
    class Cubic(ms.GaussianSensor):
        def sense(self, stimulus, rng):
            return stimulus**3

    mouse = ms.Mouse(
        None, small(), sensor=Cubic, mechanisms={"g": ms.Gain(factor=2)}, engine="python"
    )
    with pytest.raises(ms.SimulationError, match=r"Cubic raised .* must call super"):
        mouse.run_trial()
