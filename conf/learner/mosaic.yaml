_target_: bench.Mosaic
filters: 64  # of each of two sizes; the bytes grow with its square
shrinkage: 0.08  # added to the covariance, as a share of its mean variance
