_target_: bench.data.streams.tasks
classes_per_task: 2
order: random  # or ascending
