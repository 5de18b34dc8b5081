description: The two-step mixture without its model-free agent
extends: two-step

mouse:
  mechanisms: {model_free: null}
