extends: ibl
description: A sensor that saturates, and one that sees the left worse
plugins: [sensors.py]
cohort:
  - {name: control, size: 20}
  - {name: saturating, size: 20, mouse: {mechanisms: {ceiling: Ceiling}}}
  - {name: side-biased, size: 20, mouse: {mechanisms: {lesion: Lesion}}}
