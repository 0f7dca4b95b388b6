_target_: bench.data.streams.tasks
classes_per_task: 2
order: random  # or ascending, or a list of all classes
noise: 0.0  # the share of labels that are wrong
