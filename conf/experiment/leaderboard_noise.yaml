# @package _global_
# D-CBRS's scenario on MNIST, with and without wrong labels. All memories serve the paper's learner, untuned.
defaults:
  - override /encoder: edges
sweep:
  - stream.noise=0.0,0.1 seed=0-19 learner=prototypes,slda
  - stream.noise=0.0,0.1 seed=0-19 memory=cbrs,cover,cover_guarded
  - stream.noise=0.0,0.1 seed=0-9 memory=reservoir,ring,greedy,prs,dcbrs
  - stream.noise=0.0,0.1 seed=0-4 memory=herding,gss,dcbrs_latent  # slow: they ask the live model
report:
  extras: [leaderboard]
