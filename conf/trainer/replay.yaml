# The learner of the D-CBRS paper.
defaults: [_common, _self_]
_target_: bench.Online
batch_size: 10
steps_per_batch: 5  # or a fraction: at 0.5, every second batch only reaches the memory
replay_size: ${.batch_size}
replay_pass: ${protocol.replay_pass}  # separate: batch norm sees the stream's batch and the replayed one apart
