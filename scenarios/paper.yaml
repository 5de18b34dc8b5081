description: The model of Krishnagopal and Latham (2021), with their learning rule
seed: 1

# Every value that the paper states is the paper's. Those marked "free" were searched for the
# largest block shift at which the mice still learn; see docs/results/paper.md.

task:
  tick: 0.01
  timeout: 10  # free
  contrasts: [0, 0.0625, 0.125, 0.25, 1]
  rewards: {correct: 10, wrong: -40, timeout: -10, per_tick: -0.02}  # free, but for correct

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
  attention:  # free
    {type: MarkovAttention, engaged_time: 10, disengaged_time: 1.5, start_engaged: 0.9}
  belief: {type: KalmanBelief, prior_variance: 0.007}  # free
  policy: {type: MLPPolicy, units: 64, activation: relu}
  plant: {type: Wheel, bound: 15}  # free
  learning_rule: {type: Reinforce, optimiser: ascent, learning_rate: 0.006, discount: 0.99}

cohort:
  - {name: paper, size: 40}
