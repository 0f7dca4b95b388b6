# @package _global_
defaults:
  - override /learner: agem
  - override /memory: reservoir
