_target_: bench.Costs
costs: null  # by true class and decision, as in 'decision.costs={fraud:{ok:50}}'; any other error costs 1
