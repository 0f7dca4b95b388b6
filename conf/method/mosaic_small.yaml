# @package _global_
# In fewer bytes than a reduced ResNet-18 with 2,000 CIFAR images.
defaults:
  - mosaic
  - _self_
learner:
  filters: 24
