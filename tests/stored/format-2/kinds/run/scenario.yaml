format: 2
name: streak
description: ''
plugins: [plugins/streak.py]
seed: 3
sample: 5
task: {type: BanditTask, tick: 1.0, baited: false, ignored: 0.0}
protocol:
- name: test
  sessions: 2
  trials: 120
  blocks:
    type: RandomReversals
    probabilities: [0.2, 0.8]
    coupled: true
    hazard: 0.02
mouse:
  sensor: {type: ExactSensor, noise: 0.0}
  attention: {type: AlwaysEngaged}
  plant: {type: TwoPorts}
  belief: {type: NoBelief}
  policy:
    type: DeltaRule
    bias: 0.0
    rate:
      value:
        normal: [0.5, 0.1]
        within: [0.3, 0.7]
        traits: [0.8]
      free: [0, 1]
    beta:
      value:
        lognormal: [3, 0.2]
        traits: [-0.5]
      free: [0, 20]
  learning_rule: {type: NoLearning}
  mechanisms:
    streak:
      type: Streak
      part_of: null
      pull:
        value: 0.3
        free: [-2, 2]
cohort:
- {name: mice, size: 3}
record: {}
interventions: {}
compare: {}
fit: {shared_training: null, time_weight: 1.0, time_bins: 3, seed: 0}
save_mice: false
