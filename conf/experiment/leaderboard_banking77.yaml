# @package _global_
# Support questions as sentence embeddings, class by class, with and without wrong labels.
defaults:
  - override /dataset: banking77
  - override /encoder: text
  - override /imbalance: none
  - override /diversity: none
sweep:
  - seed=0-2 method=prototypes,slda stream.noise=0.0,0.1
report:
  baseline: prototypes
  extras: [leaderboard]
