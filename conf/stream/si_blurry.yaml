_target_: bench.data.streams.si_blurry
tasks: 5
disjoint: 0.5  # the share of the classes that stay in one task
blur: 0.1  # the share of the other classes' samples that go to any task
noise: 0.0  # the share of labels that are wrong
