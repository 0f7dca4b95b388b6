# @package _global_
defaults:
  - override /learner: river
protocol:
  tune: []
