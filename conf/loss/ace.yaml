_target_: bench.learners.losses.ace.ACE
