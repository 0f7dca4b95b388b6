# @package _global_
defaults:
  - override /memory: cover
  - override /loss: logit_adjusted
trainer:
  optimizer: adam
  lr: 0.0004
  replay_size: 30
  shift: 1  # needs images; set it to 0 for feature vectors
  average: 400
