_target_: bench.memory.policies.cbrs.CBRS
size: 500
