"""Every built-in component, and what declares one. Importing this lets scenarios name them."""

from mousesim.components.absence import Satiety, Vigilance
from mousesim.components.attention import (
    AlwaysEngaged,
    Attention,
    DrowsyAttention,
    MarkovAttention,
    Patience,
)
from mousesim.components.base import Component, Link, Outcome, Scratch, State
from mousesim.components.belief import Belief, KalmanBelief, SerialCompound
from mousesim.components.deep_learning import DQN, ActorCritic
from mousesim.components.deep_policy import DeepPolicy
from mousesim.components.fast_synapses import FastSlowReinforce
from mousesim.components.greedy import GreedyPolicy, QNetwork, QTable
from mousesim.components.habits import GuessHabit, Habit, Rut
from mousesim.components.learning import LearningRule, NoLearning, Reinforce
from mousesim.components.mechanism import Mechanism
from mousesim.components.needs import Need
from mousesim.components.novice import Novice
from mousesim.components.plant import Plant, Still
from mousesim.components.policy import MLPPolicy, NetworkPolicy, Policy, SoftmaxPolicy
from mousesim.components.schedule import BlockSchedule, NoBlocks
from mousesim.components.sensor import DetectingSensor, GaussianSensor, LapsingSensor, Sensor
from mousesim.components.task import Task
from mousesim.components.temporal_difference import QLearning, TDLambda, ValueLearning
from mousesim.components.torch_policy import TorchPolicy
from mousesim.components.transduction import Bias, Gain, Saturation
from mousesim.components.wander import Wander, WanderingBias, WanderingGain, WanderingHabit
from mousesim.importing.replay import Replay
from mousesim.paradigms.bandit.foraging import (
    ChoiceTrace,
    DriftingBias,
    DriftingGain,
    DriftingStickiness,
    LostThread,
    RewardTrace,
    WarmUp,
)
from mousesim.paradigms.bandit.models import (
    Bari2019,
    DeltaRule,
    Hattori2019,
    IdealObserver,
    RecursiveLogistic,
    WinStayLoseShift,
)
from mousesim.paradigms.bandit.parts import ExactSensor, NoBelief, RecentTrials, TwoPorts
from mousesim.paradigms.bandit.schedules import BlockReversals, RandomReversals, Reversals
from mousesim.paradigms.bandit.task import BanditTask
from mousesim.paradigms.joystick.parts import Joystick, PlaceBelief, PlaceSensor
from mousesim.paradigms.joystick.task import JoystickTask
from mousesim.paradigms.pavlovian.task import PavlovianTask
from mousesim.paradigms.wheel.blocks import (
    AlternatingBlocks,
    ExplicitBlocks,
    FixedBlocks,
    IBLBlocks,
    Unbiased,
)
from mousesim.paradigms.wheel.curriculum import IBLTraining
from mousesim.paradigms.wheel.parts import Wheel, WheelBelief
from mousesim.paradigms.wheel.task import WheelTask
from mousesim.paradigms.wheel.turning import Anticipation, Frustration, Pace, TurningWheel
