description: TD(λ)'s prediction error in a Pavlovian task, as Schultz's dopamine neurons show it
seed: 1
sample: 10

task: {type: PavlovianTask}

protocol:
  - {name: naive, trials: 40}
  - {name: training, trials: 400}
  - {name: test, trials: 200}

mouse:
  sensor: {type: GaussianSensor, noise: 0}
  attention: AlwaysEngaged
  belief: SerialCompound
  policy: {type: DeepPolicy, layers: 0}
  plant: Still
  learning_rule: {type: TDLambda, learning_rate: 0.01, discount: 0.97, trace_decay: 0.9}

cohort:
  - {name: TD, size: 10}
