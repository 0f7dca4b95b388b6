# @package _global_
# Validation scores, each the mean over 3 seeds and the experiment's settings:
# 81.7 at trainer.lr=0.0003
# 81.9 at trainer.lr=0.001
# 78.0 at trainer.lr=0.003
trainer:
  lr: 0.001
