_target_: bench.learners.network.Network
