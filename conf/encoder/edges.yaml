_target_: bench.data.encoders.Edges
