format: 2
name: bandit
description: Q-learning mice at a two-armed bandit whose 80% and 20% ports swap at random
plugins: []
seed: 1
sample: 5
task: {type: BanditTask, tick: 1.0, baited: false, ignored: 0.0}
protocol:
- name: test
  sessions: 10
  trials: 500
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
      value: 0.6
      free: [0, 1]
    beta:
      value: 4.0
      free: [0, 20]
  learning_rule: {type: NoLearning}
  mechanisms: {}
cohort:
- {name: mice, size: 10}
record: {}
interventions: {}
compare: {}
fit: {shared_training: null, time_weight: 1.0, time_bins: 3, seed: 0}
save_mice: false
