extends: ibl
mouse:
  sensor: {noise: 0.3}
  learning_rule: {habit_rate: 0}
