extends: ibl
description: A wheel with mass and friction
plugins: [inertia.py]
cohort:
  - {name: control, size: 20}
  - {name: inertia, size: 20, mouse: {plant: InertialWheel}}
