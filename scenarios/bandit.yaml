description: Q-learning mice at a two-armed bandit whose 80% and 20% ports swap at random
seed: 1

# The policy is the whole model: replace it to try another. See docs/how-to/bandits.md.

task: {type: BanditTask}

protocol:
  - name: test
    sessions: 10
    trials: 500
    blocks: {type: RandomReversals}

mouse:
  policy:
    type: DeltaRule
    rate: {value: 0.6, free: [0, 1]}
    beta: {value: 4, free: [0, 20]}
  learning_rule: NoLearning

cohort:
  - {name: mice, size: 10}
