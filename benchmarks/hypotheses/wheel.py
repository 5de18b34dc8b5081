"""Twenty hypotheses for the wheel task, each to be added to the scenario `paper`.

Each adapts one idea from a paper to this task. The defaults are plausible values, not fits.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np
from pydantic import Field
from scipy import stats
from scipy.special import expit, logsumexp

from mousesim import (
    Attention,
    Belief,
    GaussianSensor,
    KalmanBelief,
    Link,
    Mechanism,
    Reinforce,
    State,
    Wheel,
)

LEFT, STAY, RIGHT = 0, 1, 2
CONTRASTS = np.array([-1, -0.25, -0.125, -0.0625, 0, 0.0625, 0.125, 0.25, 1])


def push_right(logits, amount):
    """Add `amount` to the log-odds of right against left."""
    logits[RIGHT] += amount / 2
    logits[LEFT] -= amount / 2


def ou_step(x, tau, dt, rng):
    """One Euler step of an Ornstein-Uhlenbeck process with unit variance."""
    return x - x * dt / tau + np.sqrt(2 * dt / tau) * rng.standard_normal()


@dataclass
class Strategy:
    name: str
    sensitivity: float
    bias: float


STRATEGIES = [
    Strategy("engaged", sensitivity=1.0, bias=0.0),
    Strategy("biased left", sensitivity=0.3, bias=-0.4),
    Strategy("biased right", sensitivity=0.3, bias=0.4),
]


class ConfidenceGuidedUpdating(Mechanism):
    """A reward biases the next choice most when it was won with low confidence.

    Lak et al. (2020), eLife, "Reinforcement biases subsequent perceptual decisions when
    confidence is low, a widespread behavioral phenomenon".
    """

    plastic = True

    alpha: float = Field(0.2, ge=0, le=1, description="Learning rate")
    weight: float = Field(0.4, description="Logits per unit of value")
    values: np.ndarray = State()
    belief: KalmanBelief = Link()

    def setup(self, rng):
        self.values = np.ones(2)

    def on_logits(self, logits, rng):
        q_left, q_right = self.values
        push_right(logits, self.weight * (q_right - q_left))

    def end_trial(self, outcome, rng):
        if outcome.choice == 0:
            return
        p_right = stats.norm.cdf(self.belief.mean / np.sqrt(self.belief.variance))
        side = int(outcome.choice > 0)
        confidence = p_right if side else 1 - p_right
        rpe = outcome.rewarded - confidence * self.values[side]
        self.values[side] += self.alpha * rpe


class StrategySwitching(Mechanism):
    """A sticky Markov chain moves the mouse among one engaged and two biased strategies.

    Ashwood et al. (2022), Nature Neuroscience, "Mice alternate between discrete strategies during
    perceptual decision-making".
    """

    p_stay: float = Field(0.97, ge=0, le=1, description="Diagonal of the transition matrix")
    z: int = State(0, "Index of the current strategy")
    transitions: np.ndarray = State()

    def setup(self, rng):
        k = len(STRATEGIES)
        self.transitions = np.full((k, k), (1 - self.p_stay) / (k - 1))
        np.fill_diagonal(self.transitions, self.p_stay)

    def start_session(self, rng):
        self.z = 0

    def start_trial(self, rng):
        self.z = rng.choice(len(STRATEGIES), p=self.transitions[self.z])

    def on_stimulus(self, stimulus, rng):
        return STRATEGIES[self.z].sensitivity * stimulus

    def on_logits(self, logits, rng):
        push_right(logits, STRATEGIES[self.z].bias)


class ActionKernelPrior(Mechanism):
    """The prior over the side is an exponential average of the mouse's own recent choices.

    Findling et al. (2025), Nature, "Brain-wide representations of prior information in mouse
    decision-making".
    """

    tau: float = Field(5.0, gt=0, description="Decay constant (trials)")
    weight: float = Field(0.15, description="Weight of the prior's log-odds")
    prior: float = State(0.5, "Subjective probability of right")

    def start_session(self, rng):
        self.prior = 0.5

    def on_logits(self, logits, rng):
        p = np.clip(self.prior, 0.01, 0.99)
        logits[[LEFT, RIGHT]] += self.weight * np.log([1 - p, p])

    def end_trial(self, outcome, rng):
        if outcome.choice:
            alpha = 1 - np.exp(-1 / self.tau)
            self.prior += alpha * ((outcome.choice == 1) - self.prior)


class SuccessFailureHistory(Mechanism):
    """The last trial biases this one, with one weight for a success and another for a failure.

    Busse et al. (2011), Journal of Neuroscience, "The detection of visual contrast in the behaving
    mouse".
    """

    b_success: float = Field(0.2, description="Weight of a rewarded choice")
    b_failure: float = Field(-0.1, description="Weight of an unrewarded choice")
    b_0: float = Field(0.0, description="Overall bias")

    def start_session(self, rng):
        self._previous = None

    def on_logits(self, logits, rng):
        z = self.b_0
        if self._previous is not None:
            weights = {"success": self.b_success, "failure": self.b_failure}
            z += weights[self._previous["result"]] * self._previous["side"]
        push_right(logits, z)

    def end_trial(self, outcome, rng):
        self._previous = {
            "side": outcome.choice,
            "result": "success" if outcome.rewarded else "failure",
        }


class PostErrorSlowing(Mechanism):
    """After an error the mouse is both less sensitive and less urgent.

    Purcell and Kiani (2016), Neuron, "Neural mechanisms of post-error adjustments of decision
    policy in parietal cortex".
    """

    sensitivity: float = Field(0.8, ge=0, description="Gain on the stimulus after an error")
    caution: float = Field(0.6, ge=0, description="Logits added to keeping still")
    after_error: bool = State(False, "Whether the last choice was wrong")

    def start_session(self, rng):
        self.after_error = False

    def on_stimulus(self, stimulus, rng):
        return stimulus * self.sensitivity if self.after_error else stimulus

    def on_logits(self, logits, rng):
        if self.after_error:
            logits[STAY] += self.caution

    def end_trial(self, outcome, rng):
        self.after_error = outcome.choice != 0 and not outcome.rewarded


class HyperbolicUrgency(Mechanism):
    """A saturating signal that ignores the evidence drives both movements.

    Churchland, Kiani and Shadlen (2008), Nature Neuroscience, "Decision-making with multiple
    alternatives".
    """

    u_inf: float = Field(1.5, ge=0, description="Asymptote (logits)")
    t_half: float = Field(0.3, gt=0, description="Time to half of it (s)")
    t: float = State(0.0, "Time since the stimulus (s)")

    @property
    def urgency(self):
        return self.u_inf * self.t / (self.t + self.t_half)

    def start_trial(self, rng):
        self.t = 0.0

    def on_logits(self, logits, rng):
        self.t += self.tick
        for action in (LEFT, RIGHT):
            logits[action] += self.urgency


class RewardRateVigour(Mechanism):
    """The recent reward rate is the cost of time, and vigour goes with its square root.

    Niv, Daw, Joel and Dayan (2007), Psychopharmacology, "Tonic dopamine: opportunity costs and the
    control of response vigor".
    """

    window: int = Field(15, ge=1, description="Trials remembered")
    iti: float = Field(2.0, gt=0, description="Time between trials (s)")
    gain: float = Field(1.5, ge=0, description="Logits per unit of vigour")
    vigour: float = State(0.0, "Square root of the reward rate")

    def start_session(self, rng):
        self._recent = deque(maxlen=self.window)

    def start_trial(self, rng):
        earned = sum(reward for reward, _ in self._recent)
        elapsed = sum(duration for _, duration in self._recent)
        try:
            self.vigour = math.sqrt(earned / elapsed)
        except ZeroDivisionError:  # first trial of the day
            self.vigour = 0.0

    def on_logits(self, logits, rng):
        logits[STAY] -= self.gain * self.vigour

    def end_trial(self, outcome, rng):
        self._recent.append((float(outcome.rewarded), outcome.n_ticks * self.tick + self.iti))


class ExploratoryLapses(Mechanism):
    """Lapses are exploration: a side's value is drawn from its posterior, and sways the choice.

    Pisupati, Chartarifsky-Lynn, Khanal and Churchland (2021), eLife, "Lapses in perceptual
    decisions reflect exploration".
    """

    retention: float = Field(0.95, gt=0, le=1, description="Share of the counts kept each trial")
    weight: float = Field(0.6, ge=0, description="Logits per unit of sampled value")
    wins: np.ndarray = State()
    losses: np.ndarray = State()
    sampled: np.ndarray = State()

    def setup(self, rng):
        self.wins, self.losses, self.sampled = np.zeros(2), np.zeros(2), np.zeros(2)

    def start_trial(self, rng):
        self.sampled = rng.beta(1 + self.wins, 1 + self.losses)

    def on_logits(self, logits, rng):
        logits[::2] += self.weight * (self.sampled - self.sampled.mean())

    def end_trial(self, outcome, rng):
        self.wins *= self.retention
        self.losses *= self.retention
        if outcome.choice != 0:
            counts = self.wins if outcome.rewarded else self.losses
            counts[(outcome.choice + 1) // 2] += 1


class InvertedUArousal(Mechanism):
    """Arousal wanders, and the evidence is cleanest at an intermediate level.

    McGinley, David and McCormick (2015), Neuron, "Cortical membrane potential signature of optimal
    states for sensory signal detection".
    """

    tau: float = Field(20.0, gt=0, description="Time constant of arousal (s)")
    width: float = Field(1.0, gt=0, description="Width of the optimal zone (SDs of arousal)")
    extra_noise: float = Field(0.4, ge=0, description="SD added far from the optimum")
    arousal: float = State(0.0, "Pupil diameter, z-scored about the optimum")

    def start_session(self, rng):
        self.arousal = rng.normal()

    def on_evidence(self, evidence, rng):
        self.arousal = ou_step(self.arousal, tau=self.tau, dt=self.tick, rng=rng)
        quality = np.exp(-0.5 * (self.arousal / self.width) ** 2)
        return evidence + rng.normal(scale=self.extra_noise * (1 - quality))


class GatedTransitionBias(Mechanism):
    """Rewarded repeats and alternations build an expectation, which an error silences for a trial.

    Hermoso-Mendizabal et al. (2020), Nature Communications, "Response outcomes gate the impact of
    expectations on perceptual decisions".
    """

    n_back: int = Field(6, ge=1, description="Transitions remembered")
    decay: float = Field(0.7, ge=0, le=1, description="Weight lost with each lag, as a ratio")
    weight: float = Field(0.15, description="Logits per unit of transition evidence")
    bias: float = State(0.0, "Toward the right (logits)")

    def start_session(self, rng):
        self._trials = []
        self.bias = 0.0

    def on_logits(self, logits, rng):
        push_right(logits, self.bias)

    def end_trial(self, outcome, rng):
        self._trials.append((outcome.choice, outcome.rewarded))
        recent = self._trials[-(self.n_back + 1) :][::-1]
        z = 0.0
        for lag in range(len(recent) - 1):
            (later, later_won), (earlier, earlier_won) = recent[lag], recent[lag + 1]
            if later_won and earlier_won:
                z += self.decay**lag * (1 if later == earlier else -1)
        self.bias = self.weight * z * outcome.choice if outcome.rewarded else 0.0


class NakaRushtonSensor(GaussianSensor):
    """The response to contrast is a hyperbolic ratio.

    Albrecht and Hamilton (1982), Journal of Neurophysiology, "Striate cortex of monkey and cat:
    contrast response function".
    """

    r_max: float = Field(0.8, gt=0, description="Saturating response")
    c50: float = Field(0.3, gt=0, description="Contrast that gives half of it")
    n: float = Field(1.5, gt=0, description="Exponent")

    def sense(self, stimulus, rng):
        c = abs(stimulus)
        response = self.r_max * c**self.n / (c**self.n + self.c50**self.n)
        return super().sense(np.sign(stimulus) * response, rng)


class PoissonPopulationSensor(GaussianSensor):
    """Poisson neurons are pooled with the logs of their tuning curves as weights.

    Jazayeri and Movshon (2006), Nature Neuroscience, "Optimal representation of sensory
    information by neural populations".
    """

    n_neurons: int = Field(48, ge=2, description="Size of the population")
    baseline: float = Field(15.0, gt=0, description="Rate at zero contrast (Hz)")
    preference: np.ndarray = State()
    readout: np.ndarray = State()

    def rates(self, contrast):
        return self.baseline * np.exp(self.preference * contrast)

    def setup(self, rng):
        super().setup(rng)
        self.preference = np.linspace(-1.2, 1.2, self.n_neurons)
        w = np.log(self.rates(1.0)) - np.log(self.rates(-1.0))
        self.readout = w / (self.baseline * np.dot(w, self.preference))

    def sense(self, stimulus, rng):
        spikes = rng.poisson(self.rates(stimulus) * self.tick)
        return float(self.readout @ spikes) / self.tick


class LeakyCompetingAccumulator(Belief):
    """Two leaky accumulators inhibit each other, and cannot go below zero.

    Usher and McClelland (2001), Psychological Review, "The time course of perceptual choice: the
    leaky, competing accumulator model".
    """

    leak: float = Field(3.0, ge=0, description="Decay (1/s)")
    inhibition: float = Field(3.0, ge=0, description="Lateral inhibition (1/s)")
    drive: float = Field(1.0, description="Input common to both")
    sigma: float = Field(0.05, ge=0, description="Internal noise")
    x: np.ndarray = State()

    def setup(self, rng):
        self.x = np.zeros(2)

    def start_trial(self, rng):
        self.x[:] = 0

    def update(self, evidence, engaged, rng):
        dt = self.tick
        rho = self.drive + np.array([-evidence, evidence]) if engaged else np.zeros(2)
        dx = (rho - self.leak * self.x - self.inhibition * self.x[::-1]) * dt
        dx += self.sigma * np.sqrt(dt) * rng.standard_normal(2)
        self.x = np.maximum(self.x + dx, 0)

    def inputs(self, engaged):
        left, right = self.x
        return right - left, right + left, float(engaged)


class UnknownDifficultyBelief(Belief):
    """The posterior over the side sums over contrasts, since the trial's difficulty is unknown.

    Drugowitsch, Moreno-Bote, Churchland, Shadlen and Pouget (2012), Journal of Neuroscience, "The
    cost of accumulating evidence in perceptual decision making".
    """

    log_posterior: np.ndarray = State()
    sensor: GaussianSensor = Link()

    def setup(self, rng):
        self.log_posterior = np.full(len(CONTRASTS), -np.log(len(CONTRASTS)))

    def start_trial(self, rng):
        self.log_posterior.fill(-np.log(len(CONTRASTS)))

    def update(self, evidence, engaged, rng):
        if not engaged:
            return
        self.log_posterior += stats.norm.logpdf(evidence, loc=CONTRASTS, scale=self.sensor.noise)
        self.log_posterior -= logsumexp(self.log_posterior)

    def inputs(self, engaged):
        p = np.exp(self.log_posterior)
        lead = p[CONTRASTS > 0].sum() - p[CONTRASTS < 0].sum()
        return lead, 1 - abs(lead), float(engaged)


class ExtremaDetection(Belief):
    """Nothing is integrated: the first sample that passes a threshold settles the matter.

    Stine, Zylberberg, Ditterich and Shadlen (2020), eLife, "Differentiating between integration
    and non-integration strategies in perceptual decision making".
    """

    threshold: float = Field(1.2, gt=0, description="Size of a sample that counts as extreme")
    verdict: float = State(0.0, "-1 left, +1 right, 0 still waiting")

    def start_trial(self, rng):
        self.verdict = 0.0

    def update(self, evidence, engaged, rng):
        if engaged and not self.verdict and abs(evidence) > self.threshold:
            self.verdict = math.copysign(1.0, evidence)

    def inputs(self, engaged):
        return (self.verdict, float(self.verdict == 0), float(engaged))


class RhythmicAttention(Attention):
    """Attention samples at a theta rhythm, whose phase the stimulus resets.

    Fiebelkorn, Saalmann and Kastner (2013), Current Biology, "Rhythmic sampling within and between
    objects despite sustained attention at a cued location".
    """

    frequency: float = Field(8.0, gt=0, description="Sampling rate (Hz)")
    depth: float = Field(1.5, ge=0, description="Amplitude of the rhythm (log-odds)")
    offset: float = Field(2.0, description="Mean log-odds of being engaged")
    kappa: float = Field(4.0, ge=0, description="Concentration of the reset phase")
    phase: float = State(0.0, "Phase of the rhythm (rad)")

    def start_trial(self, rng):
        self.phase = rng.vonmises(0.0, self.kappa)

    def step(self, rng):
        self.phase = (self.phase + 2 * np.pi * self.frequency * self.tick) % (2 * np.pi)
        return rng.random() < expit(self.offset + self.depth * np.cos(self.phase))


class MindWandering(Attention):
    """Focus and wandering alternate in bouts, and focus shortens with time on the task.

    Thomson, Besner and Smilek (2015), Perspectives on Psychological Science, "A resource-control
    account of sustained attention: evidence from mind-wandering and vigilance paradigms".
    """

    focus: float = Field(12.0, gt=0, description="Mean bout of focus when fresh (s)")
    wander: float = Field(0.8, gt=0, description="Mean bout of wandering (s)")
    decrement: float = Field(900.0, gt=0, description="Time over which focus halves (s)")
    mode: str = State("wandering", "The current bout")
    clock: float = State(0.0, "Time on the task (s)")
    ends_at: float = State(0.0, "When the bout ends (s)")

    def start_session(self, rng):
        self.mode, self.clock, self.ends_at = "wandering", 0.0, 0.0

    def step(self, rng):
        self.clock += self.tick
        if self.clock >= self.ends_at:
            match self.mode:
                case "focused":
                    self.mode, mean = "wandering", self.wander
                case "wandering":
                    self.mode, mean = "focused", self.focus / (1 + self.clock / self.decrement)
                case _:
                    raise ValueError(f"unknown mode {self.mode!r}")
            self.ends_at = self.clock + rng.gamma(shape=2.0, scale=mean / 2)
        return self.mode == "focused"


class SignalDependentNoiseWheel(Wheel):
    """The paw follows its command with a lag, and with noise in proportion to the command.

    Harris and Wolpert (1998), Nature, "Signal-dependent noise determines motor planning".
    """

    cv: float = Field(0.3, ge=0, description="Coefficient of variation of the command")
    tau: float = Field(0.04, gt=0, description="Time constant of the muscle (s)")
    velocity: float = State(0.0, "Steps a tick")

    def start_trial(self, rng):
        super().start_trial(rng)
        self.velocity = 0.0

    def move(self, action, engaged, rng):
        u = (-1, 0, 1)[action] if engaged else 0
        u += rng.normal(0, self.cv * abs(u))
        self.velocity += (u - self.velocity) * -math.expm1(-self.tick / self.tau)
        self.position += self.velocity


class ReinforcementComparison(Reinforce):
    """The final reward teaches only as far as it differs from the mean of recent ones.

    Williams (1992), Machine Learning, "Simple statistical gradient-following algorithms for
    connectionist reinforcement learning".
    """

    learning_rate: float = 0.006
    optimiser: str = "ascent"
    memory: int = Field(50, ge=1, description="Trials in the baseline")
    past: list[float] = State([], "Final rewards of recent trials")

    def last_tick(self, rng):
        super().last_tick(rng)
        last = self.ticks_seen - 1
        reward = float(self.rewards[last])
        baseline = np.mean(self.past) if self.past else 0.0
        self.rewards[last] = reward - baseline
        self.past.append(reward)
        if len(self.past) > self.memory:
            self.past.pop(0)


class SleepDownscaling(Reinforce):
    """Sleep scales synapses down and spares the largest.

    de Vivo et al. (2017), Science, "Ultrastructural evidence for synaptic scaling across the
    wake/sleep cycle".
    """

    learning_rate: float = 0.006
    optimiser: str = "ascent"
    shrinkage: float = Field(0.18, ge=0, le=1, description="Share of a weight lost overnight")
    spared: float = Field(20.0, ge=0, le=100, description="Percentage of weights left alone")
    nights: int = State(0, "Sessions begun")

    def start_session(self, rng):
        super().start_session(rng)
        if self.nights > 0:
            w = self.policy.weights
            weak = np.abs(w) < np.percentile(np.abs(w), 100 - self.spared)
            w[weak] *= 1 - self.shrinkage
        self.nights += 1
