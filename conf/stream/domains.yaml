_target_: bench.data.streams.domains
tasks: 5
change: permuted  # or rotated: by angles that are spread evenly over half a turn
noise: 0.0  # the share of labels that are wrong
