extends: ibl
description: The prior is in synapses, and follows the mouse's own choices
mouse:
  learning_rule: {fast_rate: 0, rut_rate: 0, error_share: 1, habit_lifetime: {free: [1.5, 20]}}
