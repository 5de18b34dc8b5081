extends: ibl
description: A fixed threshold on summed evidence, with no learning
plugins: [drift_diffusion.py]
protocol:
  - {name: test, sessions: 8, trials: 750, blocks: IBLBlocks}
mouse:
  belief: Accumulator
  policy: {type: ThresholdPolicy, threshold: {free: [1, 12]}}
  plant: {type: Wheel, bound: 10, non_decision_time: {value: 0.13, free: [0, 0.25]}}
  learning_rule: NoLearning
fit: {time_weight: 1, time_bins: 12}
cohort:
  - {name: drift-diffusion, size: 20}
