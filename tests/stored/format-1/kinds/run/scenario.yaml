format: 1
name: child
description: Stickier, in two groups
plugins: [plugins/sticky.py]
seed: 7
sample: 0
task:
  type: WheelTask
  tick: 0.01
  contrasts: [0.0, 0.0625, 0.125, 0.25, 1.0]
  rewards: {correct: 10.0, wrong: -10.0, timeout: -10.0, per_tick: -0.03}
  timeout: 5.0
protocol:
- name: test
  sessions: null
  trials: 20
  blocks: {type: Unbiased}
mouse:
  sensor:
    type: GaussianSensor
    noise:
      value: 0.4
      free: [0.1, 2]
  attention: {type: AlwaysEngaged}
  plant: {type: Wheel, bound: 4.0, non_decision_time: 0.0}
  belief: {type: KalmanBelief, prior_mean: 0.0, prior_variance: 1.0, drift: 0.05, variance_growth: 0.0025}
  policy:
    type: Sticky
    stick:
      uniform: [0.1, 0.3]
  learning_rule: {type: NoLearning}
cohort:
- {name: control, size: 2}
- name: noisy
  size: 1
  mouse:
    sensor: {noise: 1.5}
record:
  last:
    groups: [noisy]
    mice: {first: 1, last: null, step: 1, only: null}
    phases: null
    sessions: {first: 1, last: null, step: 1, only: null}
    trials: {first: 1, last: null, step: 1, only: null}
    variables: [policy.last]
    every: trial
interventions: {}
compare: {}
fit: {shared_training: null}
save_mice: false
