_target_: bench.Nightly
trees: 100
growth: 0.0025  # a night is skipped unless the rows have grown by this share
