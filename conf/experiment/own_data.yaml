# @package _global_
# The whole of your file, shuffled, with a held-out test set.
defaults:
  - override /dataset: file
  - override /imbalance: none
  - override /diversity: none
  - override /stream: shuffled
  - override /memory: cbrs
repeats: 3  # the fewest seeds that can test a lead
report:
  metric: balanced_accuracy
