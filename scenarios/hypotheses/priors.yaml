extends: ibl
description: Three ways to hold the prior in activity, without fast synapses
plugins: [priors.py]
mouse:
  learning_rule: {type: Reinforce}
cohort:
  - {name: action kernel, size: 20, mouse: {belief: ActionKernelBelief}}
  - {name: stimulus kernel, size: 20, mouse: {belief: StimulusKernelBelief}}
  - {name: Bayesian, size: 20, mouse: {belief: BayesianBelief}}
