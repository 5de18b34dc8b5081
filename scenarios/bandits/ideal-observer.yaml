description: A sticky observer that infers the better port, after Beron et al. (2022)
extends: bandit

mouse:
  policy:
    type: IdealObserver
    hazard: {value: 0.05, free: [0.001, 0.45]}
    beta: {value: 1, free: [0, 8]}
    stickiness: {value: 1, free: [-3, 5]}
    bias: {value: 0, free: [-3, 3]}
