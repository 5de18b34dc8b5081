description: Plain Q-learning, with a side bias
extends: bandit

mouse:
  policy:
    type: DeltaRule
    rate: {value: 0.6, free: [0, 1]}
    beta: {value: 4, free: [0, 20]}
    bias: {value: 0, free: [-3, 3]}
