description: Mice that behave like IBL's, with the prior held in synapses alone
seed: 1

task:
  tick: 0.01
  timeout: 60
  contrasts: [0, 0.0625, 0.125, 0.25, 1]
  rewards: {correct: 10, wrong: -10, timeout: -10, per_tick: -0.02}

protocol:
  - name: training
    sessions: 30
    trials: 700
    blocks: {type: IBLTraining, first_session: 310}
  - name: test
    sessions: 8
    trials: 750
    blocks: {type: IBLBlocks}

mouse:
  sensor:
    type: DetectingSensor
    noise: 0.4
    miss: 0.02
    visibility: 0.02
  attention:
    type: DrowsyAttention
    alert_trials: 200
    drowsy_trials: 10
    alert_doze: 0.0
    drowsy_doze: 0.0
    doze_time: 4
  belief: {type: KalmanBelief}
  policy: {type: MLPPolicy, units: 64, activation: tanh}
  plant: {type: TurningWheel, bound: 5, non_decision_time: 0.06, turn_time: 0.2}
  learning_rule:
    type: FastSlowReinforce
    learning_rate: 0.0005
    settling_trials: 10000
    entropy_bonus: 0.1
    weight_decay: 0.0003
    fast_rate: 0.003
    fast_lifetime: 5
  mechanisms:  # a scenario that replaces the class they are part of loses them with it
    novice: {type: Novice, part_of: FastSlowReinforce, trials: {uniform: [4000, 18000]}}
    habit: {type: GuessHabit, part_of: FastSlowReinforce, rate: 0.15, lifetime: 3.3, error_share: 0.15}
    saturation: {type: Saturation, part_of: DetectingSensor, strength: 3}
    gain: {type: Gain, part_of: DetectingSensor, factor: 1.2}
    wandering_gain: {type: WanderingGain, part_of: DetectingSensor, size: 0.7, lifetime: 600, overnight: 0.5}
    bias: {type: Bias, part_of: DetectingSensor}
    wandering_bias: {type: WanderingBias, part_of: DetectingSensor, size: 0.04, lifetime: 500}
    vigilance: {type: Vigilance, part_of: DrowsyAttention, size: 1.5, lifetime: 30}
    satiety: {type: Satiety, part_of: DrowsyAttention, size: 2, lifetime: 3000, stretch: 2.5}
    patience: {type: Patience, part_of: DrowsyAttention, time: 0.6}
    pace: {type: Pace, part_of: TurningWheel, size: 0.2, lifetime: 200, overnight: 0.3}
    anticipation: {type: Anticipation, part_of: TurningWheel}

fit: {shared_training: 5, time_weight: 1}

cohort:
  - {name: ibl, size: 40}
