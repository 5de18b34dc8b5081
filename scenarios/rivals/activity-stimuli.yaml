extends: activity-choices
description: The prior is in activity, and follows the rewarded side
mouse:
  belief: {type: StimulusKernelBelief}
