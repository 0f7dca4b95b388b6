_target_: bench.learners.methods.scr.SCR
temperature: 0.1
projection: 128
