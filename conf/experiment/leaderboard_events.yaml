# @package _global_
# Four event logs with late labels, which docs/events.md describes. benchmarks/event_logs.py writes them.
defaults: [prequential, _self_]
dataset:
  time: time
  label_time: label_time
evaluation:
  unscored: 0.3
repeats: 1
sweep:
  - dataset.path=data/events/flights.parquet,data/events/cancelled.parquet,data/events/ratings.parquet,data/events/fraud.parquet method=grove,nightly
save: [predictions]
report:
  baseline: grove
  metric: pr_auc
