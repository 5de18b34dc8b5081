"""What the experimenter controls: the task, and the schedule of its stimuli."""
