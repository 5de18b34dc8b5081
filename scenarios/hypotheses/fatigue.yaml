extends: ibl
description: Attention that wears down with work and water
plugins: [fatigue.py]
mouse:
  attention: {engaged_time: 20, disengaged_time: 2}
  mechanisms: {fatigue: Fatigue}
cohort:
  - {name: tiring, size: 20}
