_target_: bench.learners.models.resnet18
