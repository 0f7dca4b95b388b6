# @package _global_
# Every option of every group, briefly. tests/test_smoke.py adds the data sets that need files.
defaults:
  - override /dataset: digits
memory:
  size: 20
protocol:
  mlp_hidden: [16]
sweep:
  - memory=glob(*) imbalance.factors=[0.05,0.2]
  - method=glob(*,exclude=nightly*) imbalance.factors=[0.05,0.2] seed=1  # else some would be the runs above
  - learner=glob(*,exclude=[logged,nightly]) imbalance.factors=[0.05,0.2] seed=2
  - method=nightly,nightly_history learner.trees=3 dataset=bananas imbalance=none diversity=none stream=file_order evaluation=prequential
  - learner=logged learner.column=1 dataset=bananas imbalance=none diversity=none stream=file_order evaluation=prequential
  - encoder=edges evaluation=glob(*) augment=none trainer=incremental
  - augment=glob(*) trainer=incremental
  - retrieval=glob(*) seed=0-1
  - loss=glob(*)
  - decision=glob(*) learner=slda seed=3
  - imbalance=glob(*) trainer=incremental stream=shuffled
  - diversity=glob(*) trainer=incremental
  - stream=glob(*) trainer=incremental
  - model=glob(*,exclude=timm) imbalance.factors=[0.02] trainer=incremental
  - stream=drift latent=decoder latent.steps=20 trainer=incremental
  - dataset=mnist imbalance.factors=[0.002]
