_target_: bench.data.streams.tasks
classes_per_task: 2  # or a list with a number for each task
order: random  # or ascending, or a list of all classes
noise: 0.0  # the share of labels that are wrong
