extends: ibl
description: From naive to expert through IBL's training
protocol:
  - {name: training, sessions: 20, trials: 400, blocks: IBLTraining}
  - {name: test, sessions: 8, trials: 750, blocks: IBLBlocks}
cohort:
  - {name: trainees, size: 20}
