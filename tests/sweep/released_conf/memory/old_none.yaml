_target_: bench.memory.none.NoMemory
size: 500
