optimizer: adam  # sgd, adamw, another name from torch.optim, or a _target_ with its arguments
lr: 0.001  # for this optimizer; another gets its own usual rate, unless you give one
momentum: 0.0
weight_decay: null  # else the optimizer's own
shift: 0  # move each training image by up to this many pixels
average: 0  # evaluate weights averaged over about this many steps
head: linear  # or ncm: nearest class mean
remember_pretraining: true  # offer D1 to the memory
precision: float32  # or bfloat16: the model computes in half the bits, which recent processors do faster
device: auto
engine: auto  # autograd: no fast path; graph: CUDA graphs, see docs/gpu.md
pretrain:  # used by stream=drift
  epochs: 5
  optimizer: sgd
  lr: 0.05
  batch_size: 32
