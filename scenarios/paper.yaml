description: The model of Krishnagopal and Latham (2021), with their learning rule
seed: 1

task:
  tick: 0.01
  timeout: 5
  contrasts: [0, 0.0625, 0.125, 0.25, 1]
  rewards: {correct: 10, wrong: -10, timeout: -10, per_tick: -0.03}

protocol:
  - name: training
    sessions: 4
    trials: 750
    blocks: {type: Unbiased}
  - name: test
    sessions: 8
    trials: 750
    blocks: {type: FixedBlocks, length: 50}

mouse:
  sensor: {type: GaussianSensor, noise: 0.5}
  attention: {type: MarkovAttention, engaged_time: 2, disengaged_time: 0.2}
  belief: {type: KalmanBelief}
  policy: {type: MLPPolicy, units: 64, activation: tanh}
  plant: {type: Wheel, bound: 20}
  learning_rule: {type: Reinforce, optimiser: adam, learning_rate: 0.001, discount: 0.99}

cohort:
  - {name: paper, size: 40}
