format: 2
name: noisy
description: ''
plugins: [plugins/drift_diffusion.py]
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
  sessions: 2
  trials: 220
  blocks: {type: Unbiased}
mouse:
  sensor:
    type: GaussianSensor
    noise:
      value: 0.8
      free: [0.4, 2]
      drift: 0.05
  attention: {type: AlwaysEngaged}
  plant:
    type: Wheel
    bound: 1.0
    non_decision_time:
      value: 0.13
      free: [0, 0.25]
  belief: {type: Accumulator}
  policy:
    type: ThresholdPolicy
    threshold:
      value: 3.0
      free: [1, 12]
  learning_rule: {type: NoLearning}
  mechanisms: {}
cohort:
- {name: mice, size: 1}
record: {}
interventions: {}
compare: {}
fit: {shared_training: 10, time_weight: 1.0, time_bins: 12, seed: 0}
save_mice: false
