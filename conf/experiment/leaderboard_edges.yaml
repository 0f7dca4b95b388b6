# @package _global_
# D-CBRS's scenario with one encoder for all. leaderboard_diverse has these methods on pixels.
defaults:
  - override /encoder: edges
sweep:
  - dataset=mnist,fashion_mnist seed=0-19 method=prototypes,slda,randumb,cbrs,cover
report:
  baseline: prototypes
  extras: [leaderboard]
