# @package _global_
defaults:
  - override /memory: cover_guarded
