description: Q-learning with forgetting and a choice kernel, after Bari et al. (2019)
extends: bandit

mouse:
  policy:
    type: Bari2019
    rate: {value: 0.5, free: [0, 1]}
    forgetting: {value: 0.3, free: [0, 1]}
    beta: {value: 4, free: [0, 20]}
    stickiness: {value: 0.7, free: [-3, 5]}
    bias: {value: 0, free: [-3, 3]}
