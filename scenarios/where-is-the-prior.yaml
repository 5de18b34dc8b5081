extends: ibl
description: The prior in synapses or in activity, and the experiments that tell them apart
plugins: [hypotheses/priors.py]
sample: 20

protocol:
  - {name: training, sessions: 30, trials: 700, blocks: {type: IBLTraining, first_session: 310}}
  - {name: wiped, sessions: 6, trials: 750, blocks: IBLBlocks}
  - {name: test, sessions: 8, trials: 750, blocks: IBLBlocks}

cohort:
  - {name: weights, size: 20}
  - name: activity
    size: 20
    mouse: &activity
      belief: {type: ActionKernelBelief, memory: 3, weight: {lognormal: [0.22, 0.3]}}
      learning_rule: {type: Reinforce}
  - {name: weights-frozen, size: 20}
  - {name: activity-frozen, size: 20, mouse: *activity}

interventions:
  wipe: {phases: [wiped], reset: [belief, policy.hidden]}
  freeze: {groups: [weights-frozen, activity-frozen], phases: [test], freeze: true}

compare:
  No intervention: {statistic: shift, groups: [weights, activity]}
  Choices after an error: {statistic: repeat_after_error, groups: [weights, activity]}
  Frozen plasticity: {statistic: shift, groups: [weights-frozen, activity-frozen]}
  Wiped activity: {statistic: shift, groups: [weights, activity], phases: [wiped]}
  Decoding from activity: {statistic: decoding_activity, groups: [weights, activity]}
  Decoding from weights: {statistic: decoding_weights, groups: [weights, activity]}
