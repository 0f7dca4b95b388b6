"""What a learner is told about its run."""

import contextlib
import random
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from bench.core.options import Config, build
from bench.core.seeds import generator
from bench.core.spec import Option
from bench.neural import devices
from bench.neural.flops import FlopMeter
from bench.neural.models import MixedPrecision, prepared
from bench.neural.pretrain import MEAN, PRETRAINING
from bench.neural.rehearsal import Rehearsal
from bench.neural.samples import Samples
from bench.neural.trainers import Pretraining, Trainer

NO_MEMORY = {"_target_": "bench.NoMemory", "size": 1}
UNIFORM = {"_target_": "bench.Uniform"}
# For a learner that is built outside a sweep.
SMALL_GROUPS: Config = {
    "memory": {"_target_": "bench.Reservoir", "size": 50},
    "retrieval": UNIFORM,
    "loss": MEAN,
    "model": {"_target_": "bench.MLP", "hidden": [32]},
    "augment": {},
    "trainer": {"_target_": "bench.Online", "lr": 0.01, "device": "cpu"},
}
SMALL_PRETRAINING: Config = {"epochs": 5, "lr": 0.01}


def seed_globals(seed: int, purpose: str) -> None:
    """Seed torch's, NumPy's and Python's global generators, from which a user's code may draw."""
    value = int(generator(seed, purpose).integers(2**63))
    devices.seed_torch(value)
    np.random.seed(value % 2**32)  # noqa: NPY002
    random.seed(value)


@dataclass(frozen=True)
class Parts:
    """Builds what the config groups describe. A group that the learner does not use is None."""

    groups: Config
    samples: Samples
    seed: int
    pretraining: Option | None = None
    weights: Mapping[str, Tensor] | None = None  # of the pre-trained model
    meter: FlopMeter = field(default_factory=FlopMeter)

    def new_trainer(self) -> Trainer:
        return build("trainer", self.groups["trainer"])

    def new_pretrainer(self) -> Pretraining:
        return build("trainer.pretrain", {"_target_": PRETRAINING, **(self.pretraining or SMALL_PRETRAINING)})

    def new_memory(self) -> Rehearsal:
        return Rehearsal(
            self.groups["memory"] or NO_MEMORY, self.groups["retrieval"] or UNIFORM, self.samples, self.seed
        )

    def new_model(self, classes: int) -> nn.Module:
        """Build the `model`. That happens on the CPU, so that the initial weights do not depend on the device."""
        shape = self.samples.shape
        with (
            contextlib.nullcontext() if devices.is_repeatable() else devices.repeatable()
        ):  # else they are the caller's
            seed_globals(self.seed, "weights")
            model = prepared(build("model", self.groups["model"], shape, classes), shape, classes)
        if self.new_trainer().precision == "bfloat16":
            model = MixedPrecision(model)
        if self.weights:
            load_weights(model, self.weights)
        return model.to(self.samples.device)


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """A copy of the model's state_dict on the CPU, with the buffers that it leaves out."""
    tensors = dict(model.named_buffers()) | model.state_dict()
    return {name: tensor.detach().cpu().clone() for name, tensor in tensors.items() if isinstance(tensor, Tensor)}


@torch.no_grad()
def load_weights(model: nn.Module, weights: Mapping[str, Tensor]) -> None:
    present = dict(model.named_buffers()) | model.state_dict()
    for name, tensor in weights.items():
        if name in present and present[name].shape == tensor.shape:
            present[name].copy_(tensor)
        else:  # a buffer that training created or resized
            owner, _, attribute = name.rpartition(".")
            model.get_submodule(owner).register_buffer(attribute, tensor.clone())


@dataclass(frozen=True)
class Task:
    """What a learner is told about its run. Outside a sweep, it brings a small model and memory for the learner.

    >>> bench.GradientLearner(Task(shape=(1, 8, 8), classes=10)).predict(torch.rand(5, 1, 8, 8)).shape
    torch.Size([5, 10])
    """

    shape: tuple[int, ...]  # of one sample
    classes: int
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    _parts: Parts = field(default=None, repr=False)  # type: ignore[assignment]

    def __post_init__(self) -> None:
        if self._parts is None:
            samples = Samples.none(tuple(self.shape), torch.device(self.device))
            object.__setattr__(self, "_parts", Parts(SMALL_GROUPS, samples, int(self.rng.integers(2**31))))
