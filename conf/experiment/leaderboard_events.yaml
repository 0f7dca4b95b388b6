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
  # With the history a fit takes six times as long, so these two are fitted whenever the rows have grown by a tenth.
  - dataset.path=data/events/flights.parquet,data/events/cancelled.parquet,data/events/ratings.parquet,data/events/fraud.parquet method=nightly,nightly_history learner.growth=0.1
save: [predictions]
report:
  baseline: grove
  metric: pr_auc
