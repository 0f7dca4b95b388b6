_target_: bench.learners.losses.logit_adjusted.LogitAdjusted
tau: 1.0
window: ${protocol.label_window}  # steps over which labels are counted
