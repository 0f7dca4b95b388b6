# @package _global_
defaults:
  - override /learner: onpro
  - override /memory: reservoir
trainer:
  optimizer: adam
  lr: 0.0005
  weight_decay: 0.0001
