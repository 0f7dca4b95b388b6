_target_: bench.data.evaluation.Holdout
every: null  # samples between checkpoints; else the stream has its own
