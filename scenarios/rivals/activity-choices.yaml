extends: ibl
description: The prior is in activity, and follows the mouse's own choices
plugins: [priors.py]
mouse:
  belief: {type: ActionKernelBelief, weight: {free: [0.04, 1]}, memory: {free: [1.5, 20]}}
  learning_rule: {type: Reinforce}
