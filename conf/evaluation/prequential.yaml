_target_: bench.data.evaluation.Prequential
delay: 0  # rows by which each label is late
every: null  # rows in each window of the curves; else there are 40 windows
