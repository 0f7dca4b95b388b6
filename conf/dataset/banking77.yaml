_target_: bench.data.named.banking77
path: null  # else downloaded
