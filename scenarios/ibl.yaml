description: Mice that behave like IBL's, with the prior held in synapses alone
seed: 1

# The values, and how they vary between mice, are from 18 real mice; see docs/results/ibl.md.
# `free` and `fit` matter only to `mousesim fit`; see docs/how-to/fitting.md.

task:
  tick: 0.01
  timeout: 60
  contrasts: [0, 0.0625, 0.125, 0.25, 1]
  rewards: {correct: 10, wrong: -10, timeout: -10, per_tick: -0.02}

protocol:
  - name: training
    sessions: 30
    trials: 700
    blocks: {type: IBLTraining, first_session: 310}  # sessions grow, as real ones do
  - name: test
    sessions: 8
    trials: 750
    blocks: {type: IBLBlocks}

mouse:
  sensor:
    type: DetectingSensor
    noise: 0.44
    miss: 0
    visibility:
      value: {normal: [0.0243, 0.0212], within: [0, 0.12], traits: [-0.38, -0.27, -0.17, 0.02, -0.3]}
      free: [0, 0.12]
  attention:
    type: DrowsyAttention
    alert_doze: 0  # its dozes come from `vigilance` and `satiety`
    drowsy_doze: 0
    doze_time:
      value: {lognormal: [4.55, 0.31], within: [1.4, 9], traits: [-0.19, -0.31, -0.54, 0.05, 0.05]}
      free: [1.4, 9]
  belief: {type: KalmanBelief}
  policy: {type: MLPPolicy, units: 64, activation: tanh}
  plant:
    type: TurningWheel
    non_decision_time: 0.03
    reach: 1.8
    bound:
      value: {lognormal: [4.3, 0.185], within: [2, 10], traits: [0.33, -0.73, -0.32, -0.24, -0.21]}
      free: [2, 10]
    turn_time:
      value: {lognormal: [0.25, 0.3], within: [0.12, 0.5], traits: [0.69, 0.51, 0.18, -0.04, 0.04]}
      free: [0.12, 0.5]
    spread:
      value: {lognormal: [0.188, 0.348], within: [0.08, 0.55], traits: [0.35, 0.25, 0.07, -0.14, -0.45]}
      free: [0.08, 0.55]
  learning_rule:
    type: FastSlowReinforce
    learning_rate: 0.0005
    settling_trials: 10000
    entropy_bonus: 0.1
    weight_decay: 0.0003
    fast_rate: 0.003
    fast_lifetime: 5
  mechanisms:  # a scenario that replaces the class they are part of loses them with it
    novice:
      type: Novice
      part_of: FastSlowReinforce
      trials: {lognormal: [11000, 1.1], within: [1200, 20000]}
    habit:
      type: GuessHabit
      part_of: FastSlowReinforce
      explained: 0.61
      lifetime: 3.5
      rate:
        value: {lognormal: [0.102, 0.297], within: [0.035, 0.28], traits: [-0.72, 0.42, -0.18, 0.18, 0.15]}
        free: [0.035, 0.28]
      error_share:
        value: {normal: [0.145, 0.214], within: [-0.7, 0.9], traits: [0.58, -0.1, 0.04, -0.31, 0.05]}
        free: [-0.7, 0.9]
    wandering_habit:
      type: WanderingHabit
      part_of: FastSlowReinforce
      uneven: 0.3
      size: 0.075
      lifetime: 500
      overnight: 0.3
    saturation: {type: Saturation, part_of: DetectingSensor, strength: 4}
    gain:
      type: Gain
      part_of: DetectingSensor
      factor:
        value: {lognormal: [2.33, 0.382], within: [0.8, 6], traits: [0.46, 0.77, 0.2, 0.03, -0.06]}
        free: [0.8, 6]
    wandering_gain:
      type: WanderingGain
      part_of: DetectingSensor
      uneven: 0.7
      margin: 1.2
      lifetime: 400
      overnight: 0.4
      size:
        value: {lognormal: [0.825, 0.614], within: [0.4, 3], traits: [-0.48, 0.62, -0.27, -0.45, -0.27]}
        free: [0.4, 3]
    bias:
      type: Bias
      part_of: DetectingSensor
      offset:
        value: {normal: [0, 0.0827], within: [-0.16, 0.16], traits: [0.3, 0.01, -0.04, 0.15, 0.56]}
        free: [-0.16, 0.16]
    wandering_bias:
      type: WanderingBias
      part_of: DetectingSensor
      uneven: 0.7
      lifetime: 680
      size:
        value: {lognormal: [0.0811, 0.46], within: [0.025, 0.22], traits: [-0.41, 0.25, -0.22, -0.56, 0.08]}
        free: [0.025, 0.22]
    vigilance:
      type: Vigilance
      part_of: DrowsyAttention
      uneven: 0.28
      size: 1.7
      lifetime: 88
      unseen: 0.29
      odds:
        value: {lognormal: [0.19, 2.64], within: [0.002, 8], traits: [0.75, -0.12, -0.18, -0.37, 0.03]}
        free: [0.002, 8]
      lure:
        value: {lognormal: [3.16, 0.612], within: [1, 6], traits: [0.16, -0.18, 0.71, 0.04, -0.35]}
        free: [1, 6]
      roused:
        value: {normal: [0.372, 0.797], within: [-1.5, 2.5], traits: [0.32, 0.08, -0.46, 0.69, -0.41]}
        free: [-1.5, 2.5]
    satiety:
      type: Satiety
      part_of: DrowsyAttention
      size: 1.7
      unseen: 0.69
      stretch: 1.6
      lifetime: 1000
      onset: 65
      lure: 0.7
      fill:
        value: {lognormal: [600, 0.128], within: [400, 1300], traits: [-0.18, 0.37, -0.3, -0.03, -0.19]}
        free: [400, 1300]
      gone:
        value: {lognormal: [0.0234, 1.66], within: [0.0005, 0.3], traits: [0.66, -0.02, -0.52, -0.17, 0.02]}
        free: [0.0005, 0.3]
    pace:
      type: Pace
      part_of: TurningWheel
      uneven: 0.28
      size: 0.15
      lifetime: 880
      caution: 0.9
      overnight: 0.3
    haste: {type: Pace, part_of: TurningWheel, size: 0.13, lifetime: 7.5, caution: 0.76}
    frustration: {type: Frustration, part_of: TurningWheel, haste: 1.12}
    anticipation:
      type: Anticipation
      part_of: TurningWheel
      chance:
        value: {lognormal: [0.0202, 0.861], within: [0.002, 0.3], traits: [-0.52, -0.4, 0.41, -0.26, -0.11]}
        free: [0.002, 0.3]

fit: {shared_training: 10, time_weight: 0.1}

cohort:
  - {name: ibl, size: 40}
