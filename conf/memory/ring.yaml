_target_: bench.memory.policies.ring.Ring
size: 500
