_target_: bench.memory.policies.reservoir.Reservoir
size: 500
