# @package _global_
# leaderboard_edges without its encoder, which shows how much of a gain comes from the features.
sweep:
  - dataset=mnist,fashion_mnist seed=0-4 method=prototypes,slda,randumb,cbrs,cover
report:
  baseline: prototypes
  extras: [leaderboard]
