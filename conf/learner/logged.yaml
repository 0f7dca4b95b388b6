_target_: bench.Logged
column: null  # of an outside model's scores; list it in dataset.ignore too, or other learners see it
positive: null  # the class that they are for; by default the rarest
