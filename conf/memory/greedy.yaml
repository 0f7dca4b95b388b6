_target_: bench.memory.policies.greedy.GreedyBalancer
size: 500
