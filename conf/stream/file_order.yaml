_target_: bench.data.streams.file_order
checkpoints: 5
noise: 0.0  # the share of labels that are wrong
