_target_: bench.learners.models.convnet
channels: [16, 32]
hidden: [128]
