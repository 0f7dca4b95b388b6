# @package _global_
# D-CBRS's scenario on MNIST, with and without wrong labels.
sweep:
  - dataset=mnist seed=0-9 encoder=edges stream.noise=0.0,0.1 method=prototypes,slda
report:
  baseline: prototypes
  extras: [leaderboard]
