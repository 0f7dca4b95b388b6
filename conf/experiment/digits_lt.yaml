# @package _global_
# The shape of cifar100_lt in seconds: scikit-learn's digits, with a long tail, in five tasks.
defaults:
  - override /dataset: digits
  - override /imbalance: long_tail
  - override /diversity: none
  - override /stream: tasks
  - override /memory: reservoir
  - override /loss: mean
  - override /trainer: incremental
imbalance:
  mu: 10
memory:
  size: 50
trainer:
  optimizer: sgd
  lr: 0.1
  batch_size: 5
protocol:
  mlp_hidden: [100]
report:
  baseline: er
  extras: [continual]
