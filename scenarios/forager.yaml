description: Q-learning with slower memories, a warm-up, and drifting gain, stickiness and bias
extends: bandit

# The mechanisms act in this order, so warm_up, pause and gain scale all that is above them.
# See docs/reference/baselines.md.

mouse:
  policy:
    type: Hattori2019
    rate: {value: 0.5, free: [0, 1]}
    unrewarded_rate: {value: 0.3, free: [0, 1]}
    forgetting: {value: 0.5, free: [0, 1]}
    beta: {value: 2.5, free: [0, 15]}
    bias: {value: 0, free: [-3, 3]}
  mechanisms:
    last_choice: {type: ChoiceTrace, weight: {value: 0.5, free: [-3, 5]}, rate: 1}
    choices:
      type: ChoiceTrace
      weight: {value: 0.5, free: [-5, 5]}
      rate: {value: 0.2, free: [0.02, 0.7]}
    rewards: {type: RewardTrace, weight: {value: 1, free: [-3, 8]}, rate: 0.1}
    warm_up: {type: WarmUp, depth: {value: 0.3, free: [-1, 1]}}
    pause: {type: LostThread, depth: 0.3}
    gain: {type: DriftingGain, rate: {value: 0.02, free: [0, 0.1]}}
    stickiness:
      type: DriftingStickiness
      rate: {value: 0.04, free: [0, 0.3]}
      fading: 0.001
      overnight: 1
    spells:
      type: DriftingStickiness
      rate: {value: 0.05, free: [0, 0.6]}
      fading: 0.05
      overnight: 0
    side: {type: DriftingBias, rate: {value: 0.1, free: [0, 0.4]}, overnight: 0.25}
