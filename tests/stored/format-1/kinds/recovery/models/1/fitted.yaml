format: 1
name: sticky-fitted
description: A group of twins for each fitted mouse
plugins: [plugins/sticky.py]
seed: 0
sample: 0
task:
  type: WheelTask
  tick: 0.01
  contrasts: [0.0, 0.0625, 0.125, 0.25, 1.0]
  rewards: {correct: 10.0, wrong: -10.0, timeout: -10.0, per_tick: -0.03}
  timeout: 5.0
protocol: null
mouse:
  sensor: {type: GaussianSensor, noise: 0.4}
  attention: {type: AlwaysEngaged}
  plant: {type: Wheel, bound: 4.0, non_decision_time: 0.0}
  belief: {type: KalmanBelief, prior_mean: 0.0, prior_variance: 1.0, drift: 0.05, variance_growth: 0.0025}
  policy: {type: Sticky, stick: 0.1}
  learning_rule: {type: NoLearning}
cohort:
- name: sticky-001
  size: 10
  mouse:
    sensor: {noise: 1.2557}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../../synthetic, mouse: sticky-001, phase: test}
- name: sticky-002
  size: 10
  mouse:
    sensor: {noise: 0.14783}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../../synthetic, mouse: sticky-002, phase: test}
- name: sticky-003
  size: 10
  mouse:
    sensor: {noise: 0.32896}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../../synthetic, mouse: sticky-003, phase: test}
record: {}
interventions: {}
compare: {}
fit: {shared_training: null}
save_mice: false
