_target_: bench.training.losses.base.CrossEntropy
