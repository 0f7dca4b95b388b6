_target_: bench.data.streams.blurry
classes_per_task: 2
order: random  # or ascending, or a list of all classes
blur: 0.1
noise: 0.0  # the share of labels that are wrong
