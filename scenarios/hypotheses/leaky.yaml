extends: ibl
description: A belief that forgets old evidence
plugins: [leaky.py]
cohort:
  - {name: control, size: 20}
  - {name: leaky, size: 20, mouse: {belief: {type: LeakyBelief, leak: 0.1}}}
