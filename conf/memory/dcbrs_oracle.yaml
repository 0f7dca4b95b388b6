_target_: bench.memory.policies.dcbrs.OracleDCBRS
size: 500
evict: largest  # or any_full
