# @package _global_
# CIFAR-10 through a frozen ResNet-18, class by class. The largest class has 100 times the smallest's samples.
defaults:
  - override /dataset: cifar10
  - override /encoder: image
  - override /imbalance: long_tail
  - override /diversity: none
encoder:
  size: 64  # a twelfth of the work of the model's own 224, and weaker features
sweep:
  - seed=0-9 method=prototypes,slda,randumb,er,cbrs,cover,joint_balanced
report:
  baseline: prototypes
  extras: [leaderboard]
