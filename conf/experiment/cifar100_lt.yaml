# @package _global_
# Long-tailed CIFAR-100, as in Raghavan, He and Zhu, 2024: 10,847 images in 20 tasks of 5 classes, in one pass.
defaults:
  - override /dataset: cifar100
  - override /imbalance: long_tail
  - override /diversity: none
  - override /stream: tasks
  - override /memory: reservoir
  - override /loss: mean
  - override /model: reduced_resnet18
  - override /trainer: incremental
imbalance:
  mu: 100
  rounding: down
stream:
  classes_per_task: 5
memory:
  size: 2000
trainer:
  optimizer: sgd
  lr: 0.1
  batch_size: 16
  replay_size: 32
protocol:
  image_mean: [0.0]  # that paper's code does not normalise
  image_std: [1.0]
report:
  baseline: er
  extras: [continual]
