defaults:
  - _self_
  - dataset: mnist
  - encoder: none
  - imbalance: retention  # for the image sets; other data has none of these two, unless it is asked for
  - diversity: merge
  - stream: by_class
  - evaluation: holdout
  - learner: network
  - memory: dcbrs
  - retrieval: uniform
  - loss: class_weighted
  - model: mlp
  - augment: none
  - trainer: replay
  - decision: learner
  - latent: none
  - tracker: none
  - experiment: none
  - method: none

seed: 0
repeats: 1  # seeds for each compared learner that varies by seed, unless the command or a grid gives `seed`
split: test  # or validation: a fixed tenth of the training set; under test-then-train, the first fifth

output_dir: outputs
name: null  # the experiment's, else a timestamp
workers: auto
debug: false  # one process, a full traceback, and breakpoint()
save: []  # to keep besides the counts: model, predictions
jobs: 4  # cluster jobs to split a sweep into, with hydra/launcher=...

sweep: []  # an experiment's grids, each written as on the command line
report:
  baseline: cbrs  # the option that the other methods are compared with, where the sweep has it
  metric: accuracy  # what they are compared by: balanced_accuracy, or another of docs/results.md
  extras: []  # further sections, such as a paper's table
  names: {}  # for the tables, as in 'report.names={mine: Ours}'
  classes: []  # to picture with latent=decoder, besides the rare ones
  marked: []  # data sets that get a † in the table of ranks
  marked_note: ""  # what the † means
protocol:  # lets an experiment or a method set these without giving the keys to other models and losses
  mlp_hidden: [250, 250]
  mlp_init: default
  label_window: 1
  image_mean: [0.5]
  image_std: [0.25]
  other_classes: false
  replay_pass: joined
  view: paper
  tune: [trainer.lr]  # what bench.tune searches unless it is told
