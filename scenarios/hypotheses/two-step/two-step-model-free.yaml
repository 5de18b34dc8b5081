description: The two-step mixture without its planner
extends: two-step

mouse:
  mechanisms:
    planning: null
    model_free: {weight: {value: 2, free: [-8, 8]}}
