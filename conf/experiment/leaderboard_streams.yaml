# @package _global_
defaults: [prequential, _self_]
sweep:
  - dataset=electricity,weather evaluation.delay=0,480 method=prototypes,slda,forest,forest_resampled
report:
  baseline: prototypes
  extras: [leaderboard]
