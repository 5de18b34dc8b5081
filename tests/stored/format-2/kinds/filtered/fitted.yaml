format: 2
name: noisy-fitted
description: A group of twins for each fitted mouse
plugins: [plugins/drift_diffusion.py]
seed: 1
sample: 0
task:
  type: WheelTask
  tick: 0.01
  contrasts: [0.0, 0.0625, 0.125, 0.25, 1.0]
  rewards: {correct: 10.0, wrong: -10.0, timeout: -10.0, per_tick: -0.02}
  timeout: 60.0
protocol: null
mouse:
  sensor: {type: GaussianSensor, noise: 0.8}
  attention: {type: AlwaysEngaged}
  plant: {type: Wheel, bound: 1.0, non_decision_time: 0.13}
  belief: {type: Accumulator}
  policy: {type: ThresholdPolicy, threshold: 3.0}
  learning_rule: {type: NoLearning}
  mechanisms: {}
cohort:
- name: mice-001
  size: 10
  mouse:
    sensor:
      noise:
        value: 0.8807340266320646
        by_session: [0.8807340266320646, 0.873572694720423]
    plant: {non_decision_time: 0.1269938955}
    policy: {threshold: 3.398725055779595}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../data, mouse: mice-001, phase: test}
record: {}
interventions: {}
compare: {}
fit: {shared_training: null, time_weight: 1.0, time_bins: 12, seed: 0}
save_mice: false
