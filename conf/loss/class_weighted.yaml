_target_: bench.learners.losses.class_weighted.ClassWeighted
