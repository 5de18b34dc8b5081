format: 1
name: sticky
description: ''
plugins: [plugins/sticky.py]
seed: 0
sample: 0
task:
  type: WheelTask
  tick: 0.01
  contrasts: [0.0, 0.0625, 0.125, 0.25, 1.0]
  rewards: {correct: 10.0, wrong: -10.0, timeout: -10.0, per_tick: -0.03}
  timeout: 5.0
protocol:
- name: test
  sessions: 2
  trials: 10
  blocks: {type: IBLBlocks, probability: 0.8, unbiased_trials: 90, scale: 60.0, shortest: 20, longest: 100}
mouse:
  sensor:
    type: GaussianSensor
    noise:
      value: 0.4
      free: [0.1, 2]
  attention: {type: AlwaysEngaged}
  plant: {type: Wheel, bound: 4.0, non_decision_time: 0.0}
  belief: {type: KalmanBelief, prior_mean: 0.0, prior_variance: 1.0, drift: 0.05, variance_growth: 0.0025}
  policy: {type: Sticky, stick: 0.1}
  learning_rule: {type: NoLearning}
cohort:
- {name: sticky, size: 2}
record: {}
interventions: {}
compare: {}
fit: {shared_training: null}
save_mice: false
