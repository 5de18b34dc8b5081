# What every scenario extends. A task that is named brings its own `default_mouse`.
task: WheelTask
mouse:
  sensor: GaussianSensor
  attention: MarkovAttention
  plant: Wheel
  belief: KalmanBelief
  policy: MLPPolicy
  learning_rule: Reinforce
cohort: [{name: mice}]
blocks: [Unbiased, NoBlocks]  # for a task without `default_blocks`: the first that suits it
