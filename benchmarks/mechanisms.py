"""Each hypothesis twice: as a mechanism, and as the same code inside a slot's class."""

import math

import mousesim as ms


class WinStay(ms.Mechanism):
    push: float = 0.2
    side: float = ms.State(0.0)

    def on_logits(self, logits, rng):
        logits[-1] += self.push * self.side
        logits[0] -= self.push * self.side

    def end_trial(self, outcome, rng):
        self.side = outcome.choice if outcome.rewarded else 0.0


class WinStayPolicy(ms.MLPPolicy):
    push: float = 0.2
    side: float = ms.State(0.0)

    def forward(self, inputs, rng):
        super().forward(inputs, rng)
        self.logits[-1] += self.push * self.side
        self.logits[0] -= self.push * self.side

    def end_trial(self, outcome, rng):
        self.side = outcome.choice if outcome.rewarded else 0.0


class Compressed(ms.Mechanism):
    def on_stimulus(self, stimulus, rng):
        return math.tanh(stimulus)

    def on_evidence(self, evidence, rng):
        return min(max(evidence, -2.0), 2.0)


class CompressedSensor(ms.GaussianSensor):
    def sense(self, stimulus, rng):
        return min(max(super().sense(math.tanh(stimulus), rng), -2.0), 2.0)


class Blink(ms.Mechanism):
    ticks: int = ms.State(0)

    def on_attention(self, engaged, rng):
        self.ticks += 1
        return engaged and self.ticks % 50 != 0


class BlinkingAttention(ms.AlwaysEngaged):
    ticks: int = ms.State(0)

    def step(self, rng):
        self.ticks += 1
        return super().step(rng) and self.ticks % 50 != 0


class Sharpened(ms.Mechanism):
    factor: float = 1.5

    def on_logits(self, logits, rng):
        logits *= self.factor


class SharpenedPolicy(ms.MLPPolicy):
    factor: float = 1.5

    def forward(self, inputs, rng):
        super().forward(inputs, rng)
        self.logits *= self.factor

    def backward(self, errors):
        errors *= self.factor
        super().backward(errors)


class Squashed(ms.Mechanism):
    def on_logits(self, logits, rng):
        for k in range(len(logits)):
            logits[k] = min(max(logits[k], -20.0), 20.0)


class SquashedPolicy(ms.MLPPolicy):
    """It leaves the clipping out of its gradient, where the mechanism has its slopes found."""

    def forward(self, inputs, rng):
        super().forward(inputs, rng)
        for k in range(len(self.logits)):
            self.logits[k] = min(max(self.logits[k], -20.0), 20.0)


PAIRS = {
    "a push on the logits": (WinStay, {"policy": {"type": WinStayPolicy}}),
    "stimulus and evidence": (Compressed, {"sensor": {"type": CompressedSensor}}),
    "attention": (Blink, {"attention": BlinkingAttention}),
    "a factor on the logits": (Sharpened, {"policy": {"type": SharpenedPolicy}}),
}
