description: The Allen Institute's drifting chances (RandomWalkTask in aind-behavior-gym)
extends: hattori
plugins: [random_walk.py]

protocol:
  - name: test
    sessions: 10
    trials: 500
    blocks: {type: RandomWalk, step: 0.15}
