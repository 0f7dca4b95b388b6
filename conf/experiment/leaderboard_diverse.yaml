# @package _global_
protocol:
  view: augment  # no method on this board sees crops or mirror images
sweep:
  - dataset=mnist,fashion_mnist seed=0-9 method=no_replay,joint,joint_balanced,er,ring,prs,cbrs,dcbrs,er_ace,derpp,gdumb
  - dataset=mnist,fashion_mnist seed=0-9 method=cover,recommended,slda,randumb,prototypes
  - dataset=mnist,fashion_mnist seed=0-4 method=mir_weighted,gss,herding,dcbrs_latent,lwf,ewc,agem,scr  # the slow ones
report:
  extras: [leaderboard]
