# @package _global_
# Experience replay on Split CIFAR-10, as in Aljundi et al., 2019. For MIR add: method=mir
defaults:
  - override /dataset: cifar10
  - override /imbalance: none
  - override /diversity: none
  - override /stream: tasks
  - override /memory: reservoir
  - override /loss: sum_of_means
  - override /model: reduced_resnet18
  - override /trainer: incremental
stream:
  order: ascending
memory:
  size: 1000
trainer:
  optimizer: sgd
  lr: 0.1
  batch_size: 10
protocol:
  image_mean: [0.4914, 0.4822, 0.4465]  # of the training set
  image_std: [0.247, 0.2435, 0.2616]
  other_classes: true
  replay_pass: separate
