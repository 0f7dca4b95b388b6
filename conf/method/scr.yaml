# @package _global_
defaults:
  - override /learner: scr
  - override /memory: reservoir
