# Uses each value that format 2 gives to a mechanism, and the cookbook's classes.
extends: ibl
plugins: [tuned.py, sensors.py, fatigue.py]
sample: 0
save_mice: true
protocol: [{name: test, sessions: 2, trials: 10, blocks: IBLBlocks}]
task: {timeout: 3}
mouse:
  sensor: {visibility: 0.04, bias: {normal: [0.02, 0.01]}, gain: 2, saturation: 4.5}
  policy: {units: 4}
  plant: {bound: 3}
  learning_rule: {rut_rate: 0.2, rut_lifetime: 9, error_share: 0.3}
cohort:
  - {name: all}
  - {name: stubborn, mouse: {learning_rule: {type: Stubborn, habit_rate: 0.4}, sensor: {gain: 1.5}}}
  - {name: plain, mouse: {learning_rule: Reinforce, sensor: LapsingSensor}}
  - {name: lesioned, mouse: {sensor: {type: SideBiasedSensor, left_gain: 0.1}}}
  - {name: impatient, mouse: {attention: {patience: 0.5}}}
  - {name: tiring, mouse: {attention: {type: TiringAttention, stamina: 5}}}
record:
  pushes: {variables: [learning_rule.habit, learning_rule.rut], groups: [all, stubborn]}
interventions:
  drug: {groups: all, fraction: 0.3, set: {learning_rule: {habit_rate: 1}, sensor.bias: -0.1}}
  wipe: {groups: stubborn, trials: [4], reset: [learning_rule]}
  still: {groups: stubborn, trials: [7], reset: [learning_rule.rut], freeze: true}
