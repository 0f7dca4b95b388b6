_target_: bench.SCR
temperature: 0.1
projection: 128
view: ${protocol.view}  # paper: its own augmentation makes an image's second view. augment: that group does
