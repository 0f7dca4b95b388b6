# @package _global_
# The whole of your file, in order: each row is predicted before its label is learned.
defaults:
  - override /dataset: file
  - override /imbalance: none
  - override /diversity: none
  - override /stream: file_order
  - override /evaluation: prequential
  - override /memory: cbrs
repeats: 3  # the fewest seeds that can test a lead
report:
  metric: balanced_accuracy
