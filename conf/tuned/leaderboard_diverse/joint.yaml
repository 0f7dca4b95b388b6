# @package _global_
# Validation scores, each the mean over 3 seeds and the experiment's settings:
# 83.7 at trainer.lr=0.0003
# 84.8 at trainer.lr=0.001
# 84.7 at trainer.lr=0.003
trainer:
  lr: 0.001
