_target_: bench.learners.losses.derpp.DERPlusPlus
alpha: 1.0
beta: 0.5
