format: 2
name: streak-fitted
description: A group of twins for each fitted mouse
plugins: [plugins/streak.py]
seed: 3
sample: 0
task: {type: BanditTask, tick: 1.0, baited: false, ignored: 0.0}
protocol: null
mouse:
  sensor: {type: ExactSensor, noise: 0.0}
  attention: {type: AlwaysEngaged}
  plant: {type: TwoPorts}
  belief: {type: NoBelief}
  policy: {type: DeltaRule, bias: 0.0, rate: 0.5, beta: 3.0000000000000004}
  learning_rule: {type: NoLearning}
  mechanisms:
    streak: {type: Streak, part_of: null, pull: 0.3}
cohort:
- name: mice-001
  size: 10
  mouse:
    policy: {rate: 0.3329578523158052, beta: 2.787246311605945}
    mechanisms:
      streak: {pull: 0.21608263870165034}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../run, mouse: mice-001, phase: test}
- name: mice-002
  size: 10
  mouse:
    policy: {rate: 0.41323151224349963, beta: 2.6210225439025754}
    mechanisms:
      streak: {pull: 0.16263205015217386}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../run, mouse: mice-002, phase: test}
- name: mice-003
  size: 10
  mouse:
    policy: {rate: 0.3995206458833932, beta: 2.606637109309817}
    mechanisms:
      streak: {pull: 0.3675677569867428}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../run, mouse: mice-003, phase: test}
record: {}
interventions: {}
compare: {}
fit: {shared_training: null, time_weight: 1.0, time_bins: 3, seed: 0}
save_mice: true
