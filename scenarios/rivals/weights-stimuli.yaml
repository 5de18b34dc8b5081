extends: ibl
description: The prior is in synapses, and follows the rewarded side
mouse:
  learning_rule:
    fast_rate: {free: [0.002, 0.04], value: 0.013}
    fast_lifetime: {free: [1.5, 20]}
  mechanisms: {habit: null, wandering_habit: null}
