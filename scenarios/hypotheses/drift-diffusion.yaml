extends: ibl
description: A fixed threshold on summed evidence, with no learning
plugins: [drift_diffusion.py]
protocol:
  - {name: test, sessions: 8, trials: 750, blocks: IBLBlocks}
mouse:
  belief: Accumulator
  policy: ThresholdPolicy
  learning_rule: NoLearning
cohort:
  - {name: drift-diffusion, size: 20}
