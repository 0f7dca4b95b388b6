# @package _global_
# River's forest on a stream of two classes that is resampled to equal shares.
defaults:
  - override /learner: river
learner:
  estimator:
    _target_: river.imblearn.RandomSampler
    desired_dist: {0: 0.5, 1: 0.5}
    classifier:
      _target_: river.forest.ARFClassifier
protocol:
  tune: []
