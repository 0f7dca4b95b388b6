_target_: bench.memory.policies.prs.PRS
size: 500
rho: 0.0
