description: Win-stay, lose-shift
extends: bandit

mouse:
  policy:
    type: WinStayLoseShift
    win_stay: {value: 3, free: [-8, 8]}
    lose_shift: {value: 0, free: [-8, 8]}
    bias: {value: 0, free: [-3, 3]}
