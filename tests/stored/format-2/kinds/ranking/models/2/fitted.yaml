format: 2
name: bandit-fitted
description: A group of twins for each fitted mouse
plugins: []
seed: 1
sample: 0
task: {type: BanditTask, tick: 1.0, baited: false, ignored: 0.0}
protocol: null
mouse:
  sensor: {type: ExactSensor, noise: 0.0}
  attention: {type: AlwaysEngaged}
  plant: {type: TwoPorts}
  belief: {type: NoBelief}
  policy: {type: DeltaRule, bias: 0.0, rate: 0.6, beta: 4.0}
  learning_rule: {type: NoLearning}
  mechanisms: {}
cohort:
- name: mice-001
  size: 10
  mouse:
    policy: {rate: 0.19445199060697876, beta: 3.7369225069295746}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../../../run, mouse: mice-001, phase: test}
- name: mice-002
  size: 10
  mouse:
    policy: {rate: 0.40333135702311357, beta: 3.1563501385391826}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../../../run, mouse: mice-002, phase: test}
- name: mice-003
  size: 10
  mouse:
    policy: {rate: 0.27390741308561384, beta: 4.09515010879418}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../../../run, mouse: mice-003, phase: test}
record: {}
interventions: {}
compare: {}
fit: {shared_training: null, time_weight: 1.0, time_bins: 3, seed: 0}
save_mice: false
