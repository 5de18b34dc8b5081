extends: ibl
description: Attention that wears down with work and water
plugins: [fatigue.py]
mouse:
  attention: {type: TiringAttention, engaged_time: 20, disengaged_time: 2}
cohort:
  - {name: tiring, size: 20}
