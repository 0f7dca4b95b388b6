_target_: bench.Budget
positive: null  # the class to flag; by default the rarest
share: 0.05  # of the rows
