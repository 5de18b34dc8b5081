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
- name: streak-001
  size: 10
  mouse:
    policy: {rate: 0.3805617272650501, beta: 5.3936586750599345}
    mechanisms:
      streak: {pull: 0.2832527782355809}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../../synthetic, mouse: streak-001, phase: test}
- name: streak-002
  size: 10
  mouse:
    policy: {rate: 0.5305840090586444, beta: 20.0}
    mechanisms:
      streak: {pull: 0.8528344820419678}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../../synthetic, mouse: streak-002, phase: test}
- name: streak-003
  size: 10
  mouse:
    policy: {rate: 0.6726513638620342, beta: 9.183015560541737}
    mechanisms:
      streak: {pull: -0.7746601943826354}
  protocol:
  - name: test
    sessions: 2
    trials: null
    blocks: {type: Replay, file: ../../synthetic, mouse: streak-003, phase: test}
record: {}
interventions: {}
compare: {}
fit: {shared_training: null, time_weight: 1.0, time_bins: 3, seed: 0}
save_mice: true
