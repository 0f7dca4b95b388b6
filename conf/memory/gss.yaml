_target_: bench.memory.policies.gss.GSS
size: 500
comparisons: 10
