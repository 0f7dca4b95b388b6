# @package _global_
# D-CBRS's scenario with one encoder for all.
sweep:
  - dataset=mnist,fashion_mnist seed=0-19 encoder=edges method=prototypes,slda,cover
report:
  baseline: prototypes
  extras: [leaderboard]
