columns: {group: Line, choice: Port, rewarded: Water}
choices: {left: [a], right: [b], none: [miss]}
conditions: [Laser]
date_order: dmy
