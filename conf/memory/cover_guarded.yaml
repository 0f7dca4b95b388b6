_target_: bench.memory.policies.guarded.GuardedCover
size: 500
kinds: 5
candidates: 8
