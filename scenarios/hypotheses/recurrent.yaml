extends: ibl
description: A recurrent torch policy, which runs in Python
plugins: [recurrent.py]
protocol:
  - {name: training, trials: 750}
  - {name: test, trials: 750, blocks: IBLBlocks}
mouse:
  attention: AlwaysEngaged
  belief: FeedbackBelief
  policy: RecurrentPolicy
  learning_rule: {type: Reinforce, learning_rate: 0.003, entropy_bonus: 1}
  plant: {type: Wheel, bound: 5}
cohort:
  - {name: recurrent, size: 2}
