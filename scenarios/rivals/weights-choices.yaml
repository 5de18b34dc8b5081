extends: ibl
description: The prior is in synapses, and follows the mouse's own choices
mouse:
  learning_rule: {fast_rate: 0}
  mechanisms:
    habit: {type: Habit, error_share: 1, rate: {value: 0.06}, lifetime: {free: [1.5, 20]}}
    wandering_habit: null
