_target_: bench.learners.methods.agem.AGEM
