format: 2
name: stored
description: ''
plugins: []
seed: 1
sample: 0
task:
  type: WheelTask
  tick: 0.01
  contrasts: [0.0, 0.0625, 0.125, 0.25, 1.0]
  rewards: {correct: 10.0, wrong: -10.0, timeout: -10.0, per_tick: -0.02}
  timeout: 60.0
protocol:
- name: test
  sessions: null
  trials: 12
  blocks: {type: IBLBlocks, probability: 0.8, unbiased_trials: 90, scale: 60.0, shortest: 20, longest: 100}
mouse:
  sensor:
    type: LapsingSensor
    noise:
      lognormal: [0.55, 0.35]
    miss:
      lognormal: [0.1, 0.7]
  attention:
    type: DrowsyAttention
    engaged_time: 2.0
    disengaged_time: 0.2
    start_engaged: 1.0
    alert_trials:
      lognormal: [48, 1.1]
    drowsy_trials: 10.0
    alert_doze:
      lognormal: [0.025, 1.1]
    drowsy_doze: 0.55
    doze_time: 5.0
  plant:
    type: Wheel
    bound: 10.0
    non_decision_time:
      lognormal: [0.15, 0.3]
  belief: {type: KalmanBelief, prior_mean: 0.0, prior_variance: 1.0, drift: 0.05, variance_growth: 0.0025}
  policy: {type: MLPPolicy, units: 4, activation: tanh}
  learning_rule: {type: FastSlowReinforce, learning_rate: 0.001, discount: 0.99, optimiser: adam, average: true, entropy_bonus: 0.1, weight_decay: 0.0002, settling_trials: 2500.0, fast_rate: 0.013, fast_lifetime: 8.0, fast_layers: readout}
  mechanisms:
    habit:
      type: Habit
      part_of: FastSlowReinforce
      rate:
        lognormal: [0.1, 0.3]
      lifetime: 1.9
      error_share: 1.0
    rut: {type: Rut, part_of: FastSlowReinforce, rate: 0.0, lifetime: 30.0, overnight: 1.0}
cohort:
- {name: a, size: 1}
record:
  r:
    groups: null
    mice: {first: 1, last: null, step: 1, only: null}
    phases: null
    sessions: {first: 1, last: null, step: 1, only: null}
    trials: {first: 1, last: null, step: 1, only: null}
    variables: [policy.hidden]
    every: trial
interventions:
  blur:
    groups: null
    mice: {first: 1, last: null, step: 1, only: null}
    phases: null
    sessions: {first: 1, last: null, step: 1, only: null}
    trials: {first: 1, last: null, step: 1, only: null}
    fraction: 0.5
    set: {sensor.noise: 1}
    silence: []
    noise: null
    freeze: false
    reset: []
    disengage: false
compare: {}
fit: {shared_training: null, time_weight: 1.0, time_bins: 3, seed: 0}
save_mice: true
