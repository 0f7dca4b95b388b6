# @package _global_
defaults:
  - override /learner: ewc
  - override /memory: none
