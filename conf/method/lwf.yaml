# @package _global_
defaults:
  - override /learner: lwf
  - override /memory: none
