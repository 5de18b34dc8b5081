format: 2
extends: drift-diffusion
protocol: [{name: test, sessions: 2, trials: 220}]
sample: 0
mouse:
  sensor: {type: GaussianSensor, noise: {value: 0.8, free: [0.4, 2], drift: 0.05}}
  attention: AlwaysEngaged
  plant: {bound: 1}
cohort: [{name: mice, size: 1}]
