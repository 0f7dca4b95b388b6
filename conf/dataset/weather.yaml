_target_: bench.data.named.weather
path: null  # else downloaded
