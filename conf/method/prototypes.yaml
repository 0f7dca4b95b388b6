# @package _global_
defaults:
  - override /learner: prototypes
protocol:
  tune: []  # one setting for all data
