description: An actor-critic mouse brings an object to a reward zone, after Suhaimi et al. (2022)
seed: 1
sample: 10
save_mice: true  # the report silences their units

task: {type: JoystickTask}

protocol:
  - {name: naive, trials: 400}
  - {name: training, sessions: 10, trials: 2500}
  - {name: test, trials: 3000}

interventions:
  no-learning: {phases: [naive, test], freeze: true}

mouse:
  sensor: PlaceSensor
  attention: AlwaysEngaged
  belief: PlaceBelief
  policy: {type: DeepPolicy, layers: 4, units: 256, activation: relu}
  plant: Joystick
  learning_rule:
    type: ActorCritic
    learning_rate: 0.0003
    discount: 0.95
    steps_per_update: 16
    value_weight: 0.2
    entropy_bonus: 0.02
    max_gradient: 0.4

cohort:
  - {name: actor-critic, size: 10}
