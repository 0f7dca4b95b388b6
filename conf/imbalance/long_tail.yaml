_target_: bench.data.imbalance.long_tail
mu: 100  # the largest share over the smallest
order: random  # or head_first, tail_first: whether the largest or the smallest classes arrive first
rounding: nearest  # of each class's size; or down, as in the published long-tailed CIFAR sets
