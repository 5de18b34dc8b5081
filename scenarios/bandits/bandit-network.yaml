description: The policy-gradient network learns to play the bandit from its last five trials
extends: bandit

protocol:
  - {name: training, sessions: 10, trials: 500}
  - {name: test, sessions: 10, trials: 500}

mouse:
  belief: {type: RecentTrials, trials: 5}
  policy: {type: MLPPolicy, units: 16}
  learning_rule: {type: Reinforce, learning_rate: 0.003, entropy_bonus: 0.05}
