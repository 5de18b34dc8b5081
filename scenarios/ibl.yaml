description: Mice that behave like IBL's, with the prior held in synapses alone
seed: 1

# The values were fitted to the behaviour of 27 real mice; see docs/ibl.md.

task:
  tick: 0.01
  timeout: 60
  contrasts: [0, 0.0625, 0.125, 0.25, 1]
  rewards: {correct: 10, wrong: -10, timeout: -10, per_tick: -0.02}

protocol:
  - name: training
    sessions: 8
    trials: 750
    blocks: {type: Unbiased}
  - name: test
    sessions: 8
    trials: 750
    blocks: {type: IBLBlocks}

mouse:
  sensor:
    type: LapsingSensor
    noise: {lognormal: [0.55, 0.35]}
    miss: {lognormal: [0.1, 0.7]}
  attention:
    type: DrowsyAttention
    alert_trials: {lognormal: [48, 1.1]}
    drowsy_trials: 10
    alert_doze: {lognormal: [0.025, 1.1]}
    drowsy_doze: 0.55
    doze_time: 5
  belief: {type: KalmanBelief}
  policy: {type: MLPPolicy, units: 64, activation: tanh}
  plant:
    type: Wheel
    bound: 10
    non_decision_time: {lognormal: [0.15, 0.3]}
  learning_rule:
    type: FastSlowReinforce
    learning_rate: 0.001
    settling_trials: 2500
    entropy_bonus: 0.1
    weight_decay: 0.0002
    fast_rate: 0.013
    fast_lifetime: 8
    habit_rate: {lognormal: [0.1, 0.3]}
    habit_lifetime: 1.9

cohort:
  - {name: ibl, size: 40}
