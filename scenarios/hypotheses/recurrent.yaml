extends: ibl
description: A recurrent torch policy; about a minute a mouse
plugins: [recurrent.py]
protocol:
  - {name: training, trials: 750}
  - {name: test, trials: 750, blocks: IBLBlocks}
mouse:
  attention: AlwaysEngaged
  belief: FeedbackBelief
  policy: RecurrentPolicy
  learning_rule: {type: Reinforce, learning_rate: 0.003}
cohort:
  - {name: recurrent, size: 2}
