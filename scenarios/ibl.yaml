description: Mice that behave like IBL's, with the prior held in synapses alone
seed: 1

task:
  tick: 0.01
  timeout: 60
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
    blocks: {type: IBLBlocks}

mouse:
  sensor: {type: LapsingSensor, noise: 0.5, miss: 0.1}
  attention: {type: DrowsyAttention, engaged_time: 2, disengaged_time: 0.2}
  belief: {type: KalmanBelief}
  policy: {type: MLPPolicy, units: 64, activation: tanh}
  plant: {type: Wheel, bound: 10, non_decision_time: 0.15}
  learning_rule:
    type: FastSlowReinforce
    learning_rate: 0.001
    entropy_bonus: 0.5
    weight_decay: 0.00007
    fast_rate: 0.016
    fast_lifetime: 4
    habit_rate: 0.07
    habit_lifetime: 3

cohort:
  - {name: ibl, size: 40}
