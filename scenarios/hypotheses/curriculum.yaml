extends: ibl
description: From naive to expert through IBL's training, with time for the slowest mice
protocol:
  - {name: training, sessions: 41, trials: 700, blocks: {type: IBLTraining, first_session: 310}}
  - {name: test, sessions: 8, trials: 750, blocks: IBLBlocks}
cohort:
  - {name: trainees, size: 20}
