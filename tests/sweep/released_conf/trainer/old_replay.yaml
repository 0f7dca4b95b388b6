optimizer: adam  # or sgd
lr: 0.001
shift: 0  # move each training image by up to this many pixels
average: 0  # evaluate weights averaged over about this many steps
head: linear  # or ncm: nearest class mean
remember_pretraining: true  # offer D1 to the memory
device: auto
engine: auto  # or autograd: no fast path
pretrain:  # used by stream=drift
  epochs: 5
  optimizer: sgd
  lr: 0.05
  batch_size: 32
_target_: bench.training.trainers.Online
batch_size: 10
steps_per_batch: 5
replay_size: ${.batch_size}
