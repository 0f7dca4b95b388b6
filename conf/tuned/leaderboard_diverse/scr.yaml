# @package _global_
# Validation scores, each the mean over 3 seeds and the experiment's settings:
# 70.9 at trainer.lr=0.0003
# 71.5 at trainer.lr=0.001
# 69.6 at trainer.lr=0.003
trainer:
  lr: 0.001
