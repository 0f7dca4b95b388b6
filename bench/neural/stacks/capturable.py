"""What a CUDA graph may hold. A replay runs no Python, so only parts that are known to need none are let in."""

import torch
from torch import nn

from bench.neural.base import Learner
from bench.neural.losses.ace import ACE
from bench.neural.losses.base import CrossEntropy
from bench.neural.losses.class_weighted import ClassWeighted
from bench.neural.losses.derpp import DERPlusPlus
from bench.neural.losses.sum_of_means import SumOfMeans
from bench.neural.models import MLP, Normalise, Residual
from bench.neural.network import Network

LOSSES: tuple[type, ...] = (CrossEntropy, ClassWeighted, SumOfMeans)
if torch.__version__ >= "2.9":  # these scatter, and the deterministic scatter of older versions copies from the host
    LOSSES += (ACE, DERPlusPlus)
OPTIMIZERS = tuple(f"torch.optim.{name}" for name in ("SGD", "Adam", "AdamW", "RMSprop"))
MODULES = (
    *(MLP, Normalise, Residual, nn.Sequential, nn.ModuleList, nn.ModuleDict, nn.Identity, nn.Flatten, nn.Unflatten),
    *(nn.Linear, nn.Conv1d, nn.Conv2d, nn.BatchNorm1d, nn.BatchNorm2d, nn.GroupNorm, nn.LayerNorm),
    *(nn.ReLU, nn.LeakyReLU, nn.ELU, nn.GELU, nn.SiLU, nn.Sigmoid, nn.Tanh),
    *(nn.MaxPool1d, nn.MaxPool2d, nn.AvgPool1d, nn.AvgPool2d, nn.AdaptiveAvgPool2d),
)
TORCHVISION = "torchvision.models.resnet"  # its classes go by name, since importing it takes seconds


def obstacle(network: Learner) -> str | None:
    """Why the run's step cannot be captured, or None."""
    if type(network) is not Network:
        return f"{type(network).__name__} takes steps of its own"
    if not len(network._samples.resident):
        return "the rows of this table are encoded as they arrive"
    if network.memory.reads_model:
        return "the memory or the retrieval asks the model between steps"
    if network._trainer.replay_pass == "separate" and not network.is_stackable:
        return "a separate pass for the replay has a varying number of rows"
    if network._augmentation is not None:
        return "an augmentation draws from generators that runs would share"
    if type(network.criterion) not in LOSSES:
        return f"the loss {type(network.criterion).__name__} may keep state in Python or wait for the device"
    if (optimizer := network._trainer.optimizer_option["_target_"]) not in OPTIMIZERS:
        return f"the optimizer {optimizer} may keep state in Python"
    if unknown := [module for module in network.model.modules() if not _is_capturable(module)]:
        return f"the model's {type(unknown[0]).__name__} may draw random numbers or keep state in Python"
    return None


def _is_capturable(module: nn.Module) -> bool:
    kind = type(module)
    known = kind in MODULES or kind.__module__ == TORCHVISION or vars(kind).get("capturable") is True
    hooks = module._forward_hooks, module._forward_pre_hooks, module._backward_hooks, module._backward_pre_hooks
    altered = any(hooks) or "forward" in vars(module) or any(p._backward_hooks for p in module.parameters(False))
    return known and not altered and getattr(module, "momentum", 0) is not None  # batch norm would read its count
