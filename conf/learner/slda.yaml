_target_: bench.learners.methods.slda.StreamingLDA
shrinkage: 0.02  # of the covariance, towards its mean variance
