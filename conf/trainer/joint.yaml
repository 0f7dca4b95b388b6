defaults: [_common, _self_]
_target_: bench.learners.trainers.Joint
batch_size: 32
epochs: 5
