_target_: bench.data.drift.drift
size: null  # of D1 and of D2; 25,000 on MNIST, else the largest that fits
schedule: abrupt  # or gradual, recurring
cycles: 2  # of balanced, then skewed, if recurring
checkpoints: 4
noise: 0.0  # the share of labels that are wrong
