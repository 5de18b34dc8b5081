columns: {mouse: Animal, session: Date, side: Stim, choice: Resp, correct: Rewarded, response_time: RT}
choices: {left: [ccw], right: [cw], none: [miss]}
contrast_unit: percent
time_unit: ms
