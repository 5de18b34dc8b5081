# A mouse that tends to repeat its last choice.
plugins: [sticky.py]
protocol: [{name: test, sessions: 2, trials: 250, blocks: IBLBlocks}]
sample: 0
mouse:
  attention: AlwaysEngaged
  learning_rule: NoLearning
  sensor: {noise: {value: 0.4, free: [0.1, 2]}}
  plant: {bound: 4}
  policy: {type: Sticky, stick: 0.1}
cohort: [{name: sticky, size: 2}]
