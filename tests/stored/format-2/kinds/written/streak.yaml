format: 2
extends: bandit
plugins: [streak.py]
seed: 3
save_mice: true
protocol: [{name: test, sessions: 2, trials: 120}]
mouse:
  policy:
    rate: {value: {normal: [0.5, 0.1], within: [0.3, 0.7], traits: [0.8]}, free: [0, 1]}
    beta: {value: {lognormal: [3, 0.2], traits: [-0.5]}, free: [0, 20]}
  mechanisms:
    streak: {type: Streak, pull: {free: [-2, 2]}}
cohort: [{name: mice, size: 3}]
