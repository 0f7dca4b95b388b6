_target_: bench.learners.losses.base.CrossEntropy
