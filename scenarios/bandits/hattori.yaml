description: Q-learning with two rates and forgetting, as in Hattori et al. (2019)
extends: bandit

mouse:
  policy:
    type: Hattori2019
    rate: {value: 0.5, free: [0, 1]}
    unrewarded_rate: {value: 0.3, free: [0, 1]}
    forgetting: {value: 0.3, free: [0, 1]}
    beta: {value: 4, free: [0, 20]}
    bias: {value: 0, free: [-3, 3]}
