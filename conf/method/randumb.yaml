# @package _global_
defaults:
  - override /learner: randumb
protocol:
  tune: [learner.gamma]
