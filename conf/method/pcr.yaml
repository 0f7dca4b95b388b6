# @package _global_
defaults:
  - override /learner: pcr
  - override /memory: reservoir
