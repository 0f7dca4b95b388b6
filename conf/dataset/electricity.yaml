_target_: bench.data.named.electricity
path: null  # else downloaded
