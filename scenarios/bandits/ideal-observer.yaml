description: An observer that infers the better port, with the fading stickiness of Beron et al. (2022)
extends: bandit

# In their terms, stickiness is α, habit.weight × habit.rate is β / 2, and habit.rate is
# 1 - exp(-1 / τ).

mouse:
  policy:
    type: IdealObserver
    hazard: {value: 0.05, free: [0.001, 0.45]}
    beta: {value: 1, free: [0, 8]}
    stickiness: {value: 1, free: [-3, 5]}
    bias: {value: 0, free: [-3, 3]}
  mechanisms:
    habit:
      type: ChoiceTrace
      weight: {value: 1, free: [-3, 8]}
      rate: {value: 0.1, free: [0.005, 0.8]}
