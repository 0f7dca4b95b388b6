# @package _global_
# Validation scores, each the mean over 3 seeds and the experiment's settings:
# 89.3 at trainer.lr=0.015
# 88.9 at trainer.lr=0.05
# 87.3 at trainer.lr=0.15
# 89.4 at trainer.lr=0.0045
# 89.4 at trainer.lr=0.0013
trainer:
  lr: 0.0045
