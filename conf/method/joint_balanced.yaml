# @package _global_
# The upper bound, with the imbalance of the classes corrected.
defaults:
  - override /memory: none
  - override /loss: logit_adjusted
  - override /trainer: joint
protocol:
  label_window: 200
