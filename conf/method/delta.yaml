# @package _global_
defaults:
  - override /learner: delta
  - override /memory: reservoir
