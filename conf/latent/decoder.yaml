_target_: bench.learners.decoder.Decoder
steps: 2000
lr: 0.003
