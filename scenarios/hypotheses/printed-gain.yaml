extends: ibl
description: The Bayesian gain, and the one that the paper prints
plugins: [printed_gain.py]
cohort:
  - {name: Bayesian, size: 20}
  - {name: printed, size: 20, mouse: {belief: PrintedGainBelief}}
