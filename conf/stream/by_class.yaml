_target_: bench.data.streams.by_class
order: random  # or ascending, or a list of all classes
within: shuffled  # or sequential: one subclass after another
noise: 0.0  # the share of labels that are wrong
