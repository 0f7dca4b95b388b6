# @package _global_
defaults:
  - override /learner: slda
protocol:
  tune: [learner.shrinkage]
