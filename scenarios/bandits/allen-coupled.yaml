description: The Allen Institute's coupled blocks (CoupledBlockTask in aind-behavior-gym)
extends: hattori

task: {baited: true}

protocol:
  - name: test
    sessions: 10
    trials: 500
    blocks:
      type: BlockReversals
      probabilities: [0.05, 0.0643, 0.1125, 0.225, 0.3375, 0.3857, 0.4]  # 1:8, 1:6, 1:3 and 1:1
      shortest: 40
      longest: 80
      scale: 20
