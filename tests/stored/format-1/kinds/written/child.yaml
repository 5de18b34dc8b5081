extends: sticky.yaml  # beside this file
description: Stickier, in two groups
seed: 7
protocol: [{name: test, trials: 20}]
mouse:
  policy: {stick: {uniform: [0.1, 0.3]}}
cohort:
  - {name: control, size: 2}
  - {name: noisy, mouse: {sensor: {noise: 1.5}}}
record:
  last: {variables: policy.last, groups: noisy}
