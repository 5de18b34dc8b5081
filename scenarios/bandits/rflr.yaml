description: The recursive logistic regression of Beron et al. (2022)
extends: bandit

mouse:
  policy:
    type: RecursiveLogistic
    stickiness: {value: 1, free: [-3, 5]}
    beta: {value: 2, free: [0, 6]}
    tau: {value: 1.5, free: [0.2, 30]}
    bias: {value: 0, free: [-3, 3]}
