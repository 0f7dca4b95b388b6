defaults: [_common, _self_]
_target_: bench.learners.trainers.GDumb
batch_size: 16
epochs: 50
