# @package _global_
# MIR with the loss of method=er, so that the two differ in their retrieval alone.
defaults:
  - override /memory: reservoir
  - override /retrieval: mir
