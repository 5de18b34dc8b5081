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
    policy: {rate: 0.20390612782149273, beta: 3.4141247837616584}
    mechanisms:
      streak: {pull: 0.08201772171877986}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../../../run, mouse: mice-001, phase: test}
- name: mice-002
  size: 10
  mouse:
    policy: {rate: 0.44891466872737823, beta: 2.6179436913323952}
    mechanisms:
      streak: {pull: 0.14628228959134182}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../../../run, mouse: mice-002, phase: test}
- name: mice-003
  size: 10
  mouse:
    policy: {rate: 0.5053612333704572, beta: 2.2460360124213214}
    mechanisms:
      streak: {pull: 0.444709957770518}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../../../run, mouse: mice-003, phase: test}
record: {}
interventions: {}
compare: {}
fit: {shared_training: null, time_weight: 1.0, time_bins: 3, seed: 0}
save_mice: true
