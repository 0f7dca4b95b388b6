# @package _global_
defaults:
  - override /learner: mosaic
protocol:
  tune: []  # one setting for all small images
