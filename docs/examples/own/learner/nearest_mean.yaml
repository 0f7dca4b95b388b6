_target_: nearest_mean.NearestMean
