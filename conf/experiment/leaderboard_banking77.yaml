# @package _global_
# Support questions as sentence embeddings, class by class: whole, with wrong labels, and under skew.
defaults:
  - override /dataset: banking77
  - override /encoder: text
  - override /imbalance: none
  - override /diversity: none
sweep:
  - seed=0-9 method=prototypes,slda stream.noise=0.0,0.1
  - seed=0-9 method=prototypes,slda,randumb,er,cbrs,cover,joint_balanced imbalance=long_tail imbalance.mu=10
report:
  baseline: prototypes
  extras: [leaderboard]
