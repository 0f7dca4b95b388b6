_target_: bench.data.evaluation.Holdout
every: null  # samples between checkpoints, besides the ends of tasks; else the stream has its own
