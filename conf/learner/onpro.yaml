_target_: bench.OnPro
prototype_temperature: 0.5
instance_temperature: 0.07
projection: 128
mixup: 0.2  # the chance that a replayed sample is blended with another
feedback: 0.1  # the share of the replay that is drawn from classes with close prototypes
view: ${protocol.view}  # paper: its own augmentation makes an image's second view. augment: that group does
