description: Mice that behave like IBL's, with the prior held in synapses alone
seed: 1

# The values were fitted to the behaviour of 27 real mice; see docs/ibl.md.
# `free` and `fit` matter only to `mousesim fit`; see docs/fitting.md.

task:
  tick: 0.01
  timeout: 60
  contrasts: [0, 0.0625, 0.125, 0.25, 1]
  rewards: {correct: 10, wrong: -10, timeout: -10, per_tick: -0.02}

protocol:
  - name: training
    sessions: 8
    trials: 750
    blocks: {type: Unbiased}
  - name: test
    sessions: 8
    trials: 750
    blocks: {type: IBLBlocks}

mouse:
  sensor:
    type: DetectingSensor
    noise: 0.55
    miss: {value: {lognormal: [0.06, 0.9]}, free: [0, 0.35]}
  attention:
    type: DrowsyAttention
    alert_trials: {value: {lognormal: [70, 1.5]}, free: [8, 600]}
    drowsy_trials: 10
    alert_doze: 0.015
    drowsy_doze: 0.6
    doze_time: 4
  belief: {type: KalmanBelief}
  policy: {type: MLPPolicy, units: 64, activation: tanh}
  plant:
    type: Wheel
    bound: {value: 10, free: [4, 18]}
    non_decision_time: {value: {lognormal: [0.13, 0.35]}, free: [0, 0.25]}
  learning_rule:
    type: FastSlowReinforce
    learning_rate: 0.001
    settling_trials: 2500
    entropy_bonus: 0.1
    weight_decay: 0.0002
    fast_rate: 0.007
    fast_lifetime: 8
  mechanisms:  # a scenario that replaces the class they are part of loses them with it
    habit:
      type: Habit
      part_of: FastSlowReinforce
      rate: {value: {lognormal: [0.094, 0.2]}, free: [0.04, 0.3]}
      lifetime: 3.5
      error_share: {value: 0.65, free: [-1, 2]}
    rut:
      type: Rut
      part_of: FastSlowReinforce
      rate: {value: 0.009, free: [0, 0.045]}
      lifetime: 60
      overnight: 0
    saturation: {type: Saturation, part_of: DetectingSensor, strength: 3}
    discouragement: {type: Discouragement, part_of: DetectingSensor}
    bias: {type: Bias, part_of: DetectingSensor, offset: {value: 0, free: [-0.06, 0.06]}}
    gain:
      type: Gain
      part_of: DetectingSensor
      factor: {value: {lognormal: [1.16, 0.15]}, free: [0.5, 3]}
    patience: {type: Patience, part_of: DrowsyAttention, time: 1.1}

fit: {shared_training: 10, time_weight: 0.1}

cohort:
  - {name: ibl, size: 40}
