_target_: bench.memory.policies.none.NoMemory
size: 500
