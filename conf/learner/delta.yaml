_target_: bench.DELTA
temperature: 0.09
view: ${protocol.view}  # paper: its own augmentation makes an image's second view. augment: that group does
