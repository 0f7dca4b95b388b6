# @package _global_
# Every method on long-tailed CIFAR-100, with the keys of its own paper. Nothing is tuned for this board.
defaults:
  - cifar100_lt
  - _self_
sweep:
  - seed=0-4 method=mosaic,mosaic_small
  - seed=0-2 method=er,cbrs,dcbrs,er_ace,scr,pcr,delta,recommended
  - seed=0 method=onpro  # over an hour on one core, in float32
report:
  baseline: delta
  extras: [long_tail, continual]
