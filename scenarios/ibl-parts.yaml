extends: ibl
description: The ibl mouse with one of the synapses that could hold its prior changed at a time
sample: 20

cohort:
  - {name: whole, size: 40}
  - {name: no habit, size: 40, mouse: {mechanisms: {habit: {rate: 0}}}}
  - {name: no fast gradient, size: 40, mouse: {learning_rule: {fast_rate: 0}}}
  - name: neither
    size: 40
    mouse: {learning_rule: {fast_rate: 0}, mechanisms: {habit: {rate: 0}}}
  - {name: fast in both layers, size: 40, mouse: {learning_rule: {fast_layers: both}}}
  - {name: no settling, size: 40, mouse: {learning_rule: {settling_trials: null}}}
