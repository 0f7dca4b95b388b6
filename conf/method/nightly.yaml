# @package _global_
defaults:
  - override /learner: nightly
protocol:
  tune: []  # one setting for all data
