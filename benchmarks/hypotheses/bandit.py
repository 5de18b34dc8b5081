"""Ten trial-level models of a two-armed bandit, each to be put in the scenario `bandit`.

Each adapts one idea from a paper to this task. The defaults are plausible values, not fits.
"""

import math
from collections import deque, namedtuple

import numpy as np
from pydantic import Field
from scipy.special import expit, logit, softmax

from mousesim import Mechanism, SoftmaxPolicy, State

PORT = {-1: 0, 1: 1}

Episode = namedtuple("Episode", ["port", "reward"])


def delta_rule(value, target, rate):
    return value + rate * (target - value)


class PearceHallHybrid(SoftmaxPolicy):
    """A port's learning rate follows how surprising its recent outcomes were.

    Li, Schiller, Schoenbaum, Phelps and Daw (2011), Nature Neuroscience, "Differential roles of
    human striatum and amygdala in associative learning".
    """

    kappa: float = Field(0.8, ge=0, le=1, description="Scale of the learning rate")
    eta: float = Field(0.3, ge=0, le=1, description="Rate at which associability changes")
    beta: float = Field(5.0, ge=0, description="Inverse temperature")
    V: np.ndarray = State()
    associability: np.ndarray = State()

    def setup(self, rng):
        super().setup(rng)
        self.V = np.full(2, 0.5)
        self.associability = np.ones(2)

    def forward(self, inputs, rng):
        self.logits[:] = self.beta * self.V

    def end_trial(self, outcome, rng):
        if outcome.choice == 0:
            return
        a = PORT[outcome.choice]
        delta = outcome.reward - self.V[a]
        self.V[a] += self.kappa * self.associability[a] * delta
        self.associability[a] = delta_rule(self.associability[a], abs(delta), self.eta)


class KalmanExplorer(SoftmaxPolicy):
    """A Kalman filter tracks each port's payoff, and uncertainty earns a bonus.

    Daw, O'Doherty, Dayan, Seymour and Dolan (2006), Nature, "Cortical substrates for exploratory
    decisions in humans".
    """

    decay: float = Field(0.95, ge=0, le=1, description="Pull of the means toward 0.5, as a ratio")
    sigma_d: float = Field(0.15, gt=0, description="SD of the diffusion")
    sigma_o: float = Field(0.4, gt=0, description="SD of an observation")
    phi: float = Field(0.3, description="Exploration bonus")
    beta: float = Field(7.0, ge=0, description="Inverse temperature")
    mu: np.ndarray = State()
    cov: np.ndarray = State()

    def setup(self, rng):
        super().setup(rng)
        self.mu, self.cov = np.array([0.5, 0.5]), 0.25 * np.eye(2)

    def forward(self, inputs, rng):
        self.logits[:] = self.beta * (self.mu + self.phi * np.sqrt(np.diag(self.cov)))

    def end_trial(self, outcome, rng):
        if outcome.choice:
            h = np.eye(2)[PORT[outcome.choice]]
            gain = self.cov @ h / (h @ self.cov @ h + self.sigma_o**2)
            self.mu = self.mu + gain * (outcome.reward - h @ self.mu)
            self.cov = self.cov - np.outer(gain, h) @ self.cov
        self.mu = self.decay * self.mu + (1 - self.decay) * 0.5
        self.cov = self.decay**2 * self.cov + self.sigma_d**2 * np.eye(2)


class LocalMatching(SoftmaxPolicy):
    """The chance of choosing a port is its share of the recent income.

    Sugrue, Corrado and Newsome (2004), Science, "Matching behavior and the representation of value
    in the parietal cortex".
    """

    tau: float = Field(5.0, gt=0, description="Time constant of the integrator (trials)")
    floor: float = Field(0.1, gt=0, description="Income credited to a port that never pays")

    def start_session(self, rng):
        super().start_session(rng)
        self._income = {"left": 0.0, "right": 0.0}

    def forward(self, inputs, rng):
        total = sum(self._income.values()) + 2 * self.floor
        for i, side in enumerate(["left", "right"]):
            self.logits[i] = math.log((self._income[side] + self.floor) / total)

    def end_trial(self, outcome, rng):
        for side in self._income:
            self._income[side] *= math.exp(-1 / self.tau)
        if outcome.rewarded:
            self._income["right" if outcome.choice > 0 else "left"] += 1


class LaggedRegression(SoftmaxPolicy):
    """The log-odds are a weighted sum of past rewards and past choices.

    Lau and Glimcher (2005), Journal of the Experimental Analysis of Behavior, "Dynamic
    response-by-response models of matching behavior in rhesus monkeys".
    """

    reward_weights: tuple[float, ...] = Field((2.0, 1.2, 0.7, 0.4, 0.2), description="By lag")
    choice_weights: tuple[float, ...] = Field((-0.3, 0.1, 0.1, 0.05, 0.0), description="By lag")
    bias: float = Field(0.0, description="Toward the right (logits)")

    def start_session(self, rng):
        super().start_session(rng)
        self._rewards = deque(maxlen=len(self.reward_weights))
        self._choices = deque(maxlen=len(self.choice_weights))

    def forward(self, inputs, rng):
        z = self.bias
        z += sum(w * r for w, r in zip(self.reward_weights, self._rewards, strict=False))
        z += sum(w * c for w, c in zip(self.choice_weights, self._choices, strict=False))
        self.logits[:] = [0.0, z]

    def end_trial(self, outcome, rng):
        self._choices.appendleft(outcome.choice)
        self._rewards.appendleft(outcome.choice * outcome.rewarded)


class FailureCounting(SoftmaxPolicy):
    """Failures add to the evidence that a port has run dry, and one reward wipes it out.

    Vertechi et al. (2020), Neuron, "Inference-based decisions in a hidden state foraging task:
    differential contributions of prefrontal cortical areas".
    """

    threshold: float = Field(1.8, description="Failures at which leaving is as likely as staying")
    slope: float = Field(2.0, ge=0, description="Logits a failure")
    failures: int = State(0, "In a row, at this port")
    site: int = State(0, "-1 left, +1 right, 0 neither yet")

    def start_session(self, rng):
        super().start_session(rng)
        self.failures = self.site = 0

    def forward(self, inputs, rng):
        stay = self.slope * (self.threshold - self.failures)
        self.logits[0] = 0.0
        self.logits[1] = self.site * stay

    def end_trial(self, outcome, rng):
        if outcome.choice == 0:
            return
        if outcome.choice != self.site:
            self.site, self.failures = outcome.choice, 0
        self.failures = 0 if outcome.rewarded else self.failures + 1


class UncertaintyMetaLearning(SoftmaxPolicy):
    """Expected uncertainty damps learning, and unexpected uncertainty speeds learning from losses.

    Grossman, Bari and Cohen (2022), Current Biology, "Serotonin neurons modulate learning rate
    through uncertainty".
    """

    alpha_pos: float = Field(0.7, ge=0, le=1, description="Rate for positive errors")
    alpha_neg_0: float = Field(0.4, ge=0, le=1, description="Baseline rate for negative errors")
    alpha_v: float = Field(0.2, ge=0, le=1, description="Rate for expected uncertainty")
    psi: float = Field(0.3, ge=0, le=1, description="Rate at which the negative rate changes")
    zeta: float = Field(0.9, ge=0, le=1, description="Share of the unchosen value kept")
    beta: float = Field(5.0, ge=0, description="Inverse temperature")
    q: list[float] = State([0.0, 0.0], "Values of left and right")
    expected: float = State(0.0, "Expected uncertainty")
    alpha_neg: float = State(0.4, "Current rate for negative errors")

    def forward(self, inputs, rng):
        self.logits[:] = [self.beta * q for q in self.q]

    def end_trial(self, outcome, rng):
        if not outcome.choice:
            return
        c = PORT[outcome.choice]
        delta = outcome.reward - self.q[c]
        unexpected = abs(delta) - self.expected
        if delta < 0:
            rate = delta_rule(self.alpha_neg, unexpected + self.alpha_neg_0, rate=self.psi)
            self.alpha_neg = min(max(rate, 0.0), 1.0)
        alpha = self.alpha_pos if delta > 0 else self.alpha_neg
        self.q[c] += alpha * delta * (1 - self.expected)
        self.q[1 - c] *= self.zeta
        self.expected += self.alpha_v * unexpected


class EpisodicSampling(SoftmaxPolicy):
    """A port is worth the mean of a few remembered visits, with recent ones recalled more often.

    Bornstein, Khaw, Shohamy and Daw (2017), Nature Communications, "Reminders of past choices bias
    decisions for reward in humans".
    """

    alpha: float = Field(0.5, gt=0, lt=1, description="Recency of recall")
    n_samples: int = Field(3, ge=1, description="Visits recalled for each port")
    beta: float = Field(4.0, ge=0, description="Inverse temperature")

    def start_session(self, rng):
        super().start_session(rng)
        self._episodes = []

    def recall(self, port, rng):
        rewards = [e.reward for e in reversed(self._episodes) if e.port == port]
        if not rewards:
            return 0.5
        p = (1 - self.alpha) ** np.arange(len(rewards))
        return rng.choice(rewards, size=self.n_samples, p=p / p.sum()).mean()

    def forward(self, inputs, rng):
        for port in range(2):
            self.logits[port] = self.beta * self.recall(port, rng)

    def end_trial(self, outcome, rng):
        if outcome.choice in PORT:
            self._episodes.append(Episode(PORT[outcome.choice], outcome.reward))


class MetaplasticSynapses(SoftmaxPolicy):
    """Binary synapses sink into more stable states while the outcomes keep agreeing.

    Farashahi et al. (2017), Neuron, "Metaplasticity as a neural substrate for adaptive learning
    and choice under uncertainty".
    """

    depth: int = Field(4, ge=2, description="Meta-states for each efficacy")
    q1: float = Field(0.5, gt=0, le=0.6, description="Chance that the shallowest state flips")
    p1: float = Field(0.3, ge=0, le=0.4, description="Chance that it deepens")
    sigma: float = Field(0.15, gt=0, description="Decision noise")
    fractions: np.ndarray = State()

    def setup(self, rng):
        super().setup(rng)
        self.fractions = np.zeros((2, self.depth))  # rows favour left and right
        self.fractions[:, 0] = 0.5

    def forward(self, inputs, rng):
        self.logits[:] = self.fractions.sum(axis=1) / self.sigma

    def end_trial(self, outcome, rng):
        if outcome.choice == 0:
            return
        favoured = PORT[outcome.choice if outcome.rewarded else -outcome.choice]
        winner, loser = self.fractions[favoured], self.fractions[1 - favoured]
        levels = np.arange(1, self.depth + 1)
        flipped = loser * self.q1**levels
        deeper = winner[:-1] * self.p1 ** levels[:-1]
        shallower = loser[1:] * self.p1 ** levels[:-1]
        winner += np.diff(np.r_[0, -deeper, 0])
        loser += np.diff(np.r_[0, shallower, 0]) - flipped
        winner[0] += flipped.sum()


class ValueFreeHabit(Mechanism):
    """Repetition builds a habit whatever the reward, and a strong habit takes over control.

    Miller, Shenhav and Ludvig (2019), Psychological Review, "Habits without values".
    """

    plastic = True

    alpha_h: float = Field(0.1, ge=0, le=1, description="Step size of the habit")
    theta_h: float = Field(3.0, ge=0, description="Scale of the habit (logits)")
    w_h: float = Field(3.0, ge=0, description="How far habit strength sways the arbiter")
    w_0: float = Field(0.1, gt=0, lt=1, description="The habit's share when it has no strength")
    H: np.ndarray = State()

    def setup(self, rng):
        self.H = np.zeros(2)

    def on_logits(self, logits, rng):
        w = expit(logit(self.w_0) + self.w_h * np.std(self.H))
        logits[:] = w * self.theta_h * self.H + (1 - w) * logits

    def end_trial(self, outcome, rng):
        if outcome.choice != 0:
            taken = np.array([outcome.choice == -1, outcome.choice == 1], dtype=float)
            self.H += self.alpha_h * (taken - self.H)


class ExploreExploitStates(Mechanism):
    """Choices come from a latent state, in which the mouse either exploits or picks at random.

    Ebitz, Albarran and Moore (2018), Neuron, "Exploration disrupts choice-predictive signals and
    alters dynamics in prefrontal cortex".
    """

    p_enter: float = Field(0.1, ge=0, le=1, description="Chance of exploring after no reward")
    p_leave: float = Field(0.4, ge=0, le=1, description="Chance that exploring ends")
    randomness: float = Field(0.9, ge=0, le=1, description="Share of random choices meanwhile")
    exploring: bool = State(True, "The latent state")

    def start_session(self, rng):
        self.exploring = True

    def on_logits(self, logits, rng):
        if self.exploring:
            p = (1 - self.randomness) * softmax(logits) + self.randomness / len(logits)
            logits[:] = np.log(p)

    def end_trial(self, outcome, rng):
        if self.exploring:
            self.exploring = rng.random() >= self.p_leave
        elif not outcome.rewarded:
            self.exploring = rng.random() < self.p_enter
