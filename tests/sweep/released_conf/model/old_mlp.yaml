_target_: bench.training.models.MLP
hidden: ${protocol.mlp_hidden}
init: ${protocol.mlp_init}  # default (PyTorch's) or xavier
