description: Rats at the two-step task, as a mixture of agents, after Miller et al. (2017)
extends: bandit
plugins: [two_step.py, two_step_agents.py]

task: {type: TwoStepTask}

mouse:
  policy: Indifferent
  mechanisms:
    planning:
      type: Planning
      weight: {value: 3, free: [-15, 15]}
      rate: {value: 0.5, free: [0.02, 1]}
    model_free:
      type: ModelFree
      weight: {value: 0.2, free: [-8, 8]}
      rate: {value: 0.5, free: [0.02, 1]}
    novelty: {type: Novelty, weight: {value: 0, free: [-3, 3]}}
    perseveration:
      type: Repetition
      weight: {value: 1, free: [-3, 6]}
      rate: {value: 0.5, free: [0.02, 1]}
    bias: {type: PortBias, weight: {value: 0, free: [-3, 3]}}

cohort:
  - {name: rats, size: 10}
