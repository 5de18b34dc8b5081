extends: ibl
description: A wheel with mass and friction
plugins: [inertia.py]
mouse:
  plant: {type: Wheel, non_decision_time: 0.15}
cohort:
  - {name: control, size: 20}
  - {name: inertia, size: 20, mouse: {plant: InertialWheel}}
