_target_: bench.memory.policies.herding.Herding
size: 500
rate: 0.01
