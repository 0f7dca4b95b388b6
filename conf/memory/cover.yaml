_target_: bench.memory.policies.cover.Cover
size: 500
kinds: 5
candidates: 8
