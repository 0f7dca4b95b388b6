_target_: bench.sweep.trackers.TensorBoard
folder: ${output_dir}/tensorboard
