description: Four learning rules on the wheel task, with the same senses and the same rewards
seed: 1

task:
  timeout: 5
  rewards: {correct: 1, wrong: -1, timeout: -1, per_tick: -0.002}

protocol:
  - {name: training, sessions: 8, trials: 750, blocks: Unbiased}
  - {name: test, sessions: 8, trials: 750, blocks: IBLBlocks}

mouse:
  sensor: {type: GaussianSensor, noise: 0.5}
  belief: WheelBelief
  plant: {type: Wheel, bound: 10, non_decision_time: 0.15}

cohort:
  - name: REINFORCE
    size: 10
    mouse:
      policy: MLPPolicy
      learning_rule: {type: Reinforce, entropy_bonus: 0.01, weight_decay: 0.0002}
  - name: actor-critic
    size: 10
    mouse:
      policy: {type: DeepPolicy, layers: 1}
      learning_rule: {type: ActorCritic, learning_rate: 0.001, entropy_bonus: 0.01}
  - name: Q-learning
    size: 10
    mouse:
      policy: {type: QTable, bins: [15, 1, 2, 21], low: [-0.5, 0, 0, -1.05], high: [0.5, 1, 1, 1.05]}
      learning_rule: {type: QLearning}
  - name: DQN
    size: 10
    mouse:
      policy: {type: QNetwork, layers: 1, activation: relu}
      learning_rule: {type: DQN, steps_per_update: 8}
