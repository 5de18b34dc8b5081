# The bundled ibl of 0.2.0, which the files in stored/format-1 extended when they were written.
description: Mice that behave like IBL's, with the prior held in synapses alone
seed: 1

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
    noise: {value: {lognormal: [0.55, 0.35]}, twin: 0.35}
    miss: {value: {lognormal: [0.1, 0.7]}, free: [0, 0.25]}
    visibility: {twin: 0.04, free: [0, 0.15]}
    bias: {free: [-0.06, 0.06]}
    gain: {twin: 2, free: [0.3, 6]}
    saturation: {twin: 4.5}
  attention:
    type: DrowsyAttention
    alert_trials: {lognormal: [48, 1.1]}
    drowsy_trials: 10
    alert_doze: {lognormal: [0.025, 1.1]}
    drowsy_doze: {value: 0.55, free: [0, 1]}
    doze_time: {value: 5, twin: 3}
    patience: {twin: 1.2}
  belief: {type: KalmanBelief}
  policy: {type: MLPPolicy, units: 64, activation: tanh}
  plant:
    type: Wheel
    bound: {value: 10, free: [3, 20]}
    non_decision_time: {value: {lognormal: [0.15, 0.3]}, free: [0, 0.3]}
  learning_rule:
    type: FastSlowReinforce
    learning_rate: 0.001
    settling_trials: 2500
    entropy_bonus: 0.1
    weight_decay: 0.0002
    fast_rate: {value: 0.013, twin: 0.004}
    fast_lifetime: 8
    habit_rate: {value: {lognormal: [0.1, 0.3]}, free: [0.02, 0.4]}
    habit_lifetime: {value: 1.9, twin: 3.3}
    error_share: {twin: 0.3}
    rut_rate: {twin: 0.02, free: [0, 0.08]}

fit: {shared_training: 10}

cohort:
  - {name: ibl, size: 40}
