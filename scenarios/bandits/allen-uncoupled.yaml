description: The Allen Institute's uncoupled blocks (UncoupledBlockTask in aind-behavior-gym)
extends: hattori

protocol:
  - name: test
    sessions: 10
    trials: 500
    blocks:
      type: BlockReversals
      coupled: false
      probabilities: [0.1, 0.5, 0.9]
      shortest: 20
      longest: 35
