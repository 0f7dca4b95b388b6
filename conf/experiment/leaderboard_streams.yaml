# @package _global_
# Two real streams in time order. Only the forests draw random numbers, so only they differ by seed.
defaults: [prequential, _self_]
sweep:
  - dataset=electricity,weather evaluation.delay=0,480 seed=0-2 method=prototypes,slda,forest,forest_resampled
report:
  baseline: prototypes
  extras: [leaderboard]
