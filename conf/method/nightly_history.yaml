# @package _global_
defaults:
  - override /learner: nightly
learner:
  history: true
protocol:
  tune: []  # one setting for all data
