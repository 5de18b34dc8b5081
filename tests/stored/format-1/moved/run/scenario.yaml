format: 1
name: written
description: ''
plugins: [plugins/tuned.py, plugins/sensors.py, plugins/fatigue.py]
seed: 1
sample: 0
task:
  type: WheelTask
  tick: 0.01
  contrasts: [0.0, 0.0625, 0.125, 0.25, 1.0]
  rewards: {correct: 10.0, wrong: -10.0, timeout: -10.0, per_tick: -0.02}
  timeout: 3.0
protocol:
- name: test
  sessions: 2
  trials: 10
  blocks: {type: IBLBlocks, probability: 0.8, unbiased_trials: 90, scale: 60.0, shortest: 20, longest: 100}
mouse:
  sensor:
    type: DetectingSensor
    noise:
      value:
        lognormal: [0.55, 0.35]
      twin: 0.35
    miss:
      value:
        lognormal: [0.1, 0.7]
      free: [0, 0.25]
    visibility: 0.04
    saturation: 4.5
    gain: 2.0
    bias:
      normal: [0.02, 0.01]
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
    drowsy_doze:
      value: 0.55
      free: [0, 1]
    doze_time: {value: 5.0, twin: 3}
    patience: {value: null, twin: 1.2}
  plant:
    type: Wheel
    bound: 3.0
    non_decision_time:
      value:
        lognormal: [0.15, 0.3]
      free: [0, 0.3]
  belief: {type: KalmanBelief, prior_mean: 0.0, prior_variance: 1.0, drift: 0.05, variance_growth: 0.0025}
  policy: {type: MLPPolicy, units: 4, activation: tanh}
  learning_rule:
    type: FastSlowReinforce
    learning_rate: 0.001
    discount: 0.99
    optimiser: adam
    average: true
    entropy_bonus: 0.1
    weight_decay: 0.0002
    settling_trials: 2500.0
    fast_rate: {value: 0.013, twin: 0.004}
    fast_lifetime: 8.0
    fast_layers: readout
    habit_rate:
      value:
        lognormal: [0.1, 0.3]
      free: [0.02, 0.4]
    habit_lifetime: {value: 1.9, twin: 3.3}
    error_share: 0.3
    rut_rate: 0.2
    rut_lifetime: 9.0
cohort:
- {name: all, size: 1}
- name: stubborn
  size: 1
  mouse:
    sensor: {gain: 1.5}
    learning_rule:
      type: Stubborn
      learning_rate: 0.001
      discount: 0.99
      optimiser: adam
      average: true
      entropy_bonus: 0.1
      weight_decay: 0.0002
      settling_trials: 2500.0
      fast_rate: {value: 0.013, twin: 0.004}
      fast_lifetime: 8.0
      fast_layers: readout
      habit_rate: 0.4
      habit_lifetime: {value: 1.9, twin: 3.3}
      error_share: 0.3
      rut_rate: 0.2
      rut_lifetime: 9.0
- name: plain
  size: 1
  mouse:
    sensor:
      type: LapsingSensor
      noise:
        value:
          lognormal: [0.55, 0.35]
        twin: 0.35
      miss:
        value:
          lognormal: [0.1, 0.7]
        free: [0, 0.25]
    learning_rule: {type: Reinforce, learning_rate: 0.001, discount: 0.99, optimiser: adam, average: true, entropy_bonus: 0.1, weight_decay: 0.0002, settling_trials: 2500.0}
- name: lesioned
  size: 1
  mouse:
    sensor:
      type: SideBiasedSensor
      noise:
        value:
          lognormal: [0.55, 0.35]
        twin: 0.35
      miss:
        value:
          lognormal: [0.1, 0.7]
        free: [0, 0.25]
      left_gain: 0.1
      right_gain: 1.0
- name: impatient
  size: 1
  mouse:
    attention: {patience: 0.5}
- name: tiring
  size: 1
  mouse:
    attention: {type: TiringAttention, engaged_time: 2.0, disengaged_time: 0.2, start_engaged: 1.0, stamina: 5.0, thirst: 1500.0}
record:
  pushes:
    groups: [all, stubborn]
    mice: {first: 1, last: null, step: 1, only: null}
    phases: null
    sessions: {first: 1, last: null, step: 1, only: null}
    trials: {first: 1, last: null, step: 1, only: null}
    variables: [learning_rule.habit, learning_rule.rut]
    every: trial
interventions:
  drug:
    groups: [all]
    mice: {first: 1, last: null, step: 1, only: null}
    phases: null
    sessions: {first: 1, last: null, step: 1, only: null}
    trials: {first: 1, last: null, step: 1, only: null}
    fraction: 0.3
    set:
      learning_rule: {habit_rate: 1}
      sensor.bias: -0.1
    silence: []
    noise: null
    freeze: false
    reset: []
    disengage: false
  wipe:
    groups: [stubborn]
    mice: {first: 1, last: null, step: 1, only: null}
    phases: null
    sessions: {first: 1, last: null, step: 1, only: null}
    trials:
      first: 1
      last: null
      step: 1
      only: [4]
    fraction: 1.0
    set: {}
    silence: []
    noise: null
    freeze: false
    reset: [learning_rule]
    disengage: false
  still:
    groups: [stubborn]
    mice: {first: 1, last: null, step: 1, only: null}
    phases: null
    sessions: {first: 1, last: null, step: 1, only: null}
    trials:
      first: 1
      last: null
      step: 1
      only: [7]
    fraction: 1.0
    set: {}
    silence: []
    noise: null
    freeze: true
    reset: [learning_rule.rut]
    disengage: false
compare: {}
fit: {shared_training: 10}
save_mice: true
