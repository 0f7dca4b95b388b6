"""Build a run's parts from its config. Whatever is wrong with a config shows here, before any training."""

import functools
from dataclasses import dataclass

import torch
from torch import nn

from bench.core.errors import InputError
from bench.core.options import Config, build
from bench.core.seeds import generator
from bench.data.dataset import Dataset
from bench.data.scenario import make_scenario
from bench.engine.stacked import stack_width
from bench.learners.decoder import Decoder
from bench.learners.inputs import Inputs, pick_device
from bench.learners.losses.base import Loss
from bench.learners.rehearsal import RunMemory
from bench.learners.trainers import Online, Pretraining, Trainer


@functools.lru_cache(maxsize=1)
def _resident(data: Dataset, device: torch.device) -> Inputs:
    return Inputs(data.inputs, data.divisor, device)


class Setup:
    def __init__(self, config: Config) -> None:
        self.config, self.seed = config, config["seed"]
        self.scenario = make_scenario(config)
        self.classes = len(self.scenario.class_names)
        self.trainer: Trainer = build("trainer", config["trainer"])
        pretrain = {"_target_": f"{Pretraining.__module__}.Pretraining", **self.trainer.pretrain}
        self.pretraining: Pretraining = build("trainer.pretrain", pretrain)
        self.decoder: Decoder | None = build("latent", config["latent"]) if config["latent"] else None
        self.memory = RunMemory(config, self.scenario)

    @property
    def inputs(self) -> Inputs:
        return _resident(self.scenario.data, pick_device(self.trainer.device))

    def torch_seed(self, purpose: str) -> int:
        return int(generator(self.seed, purpose).integers(2**63))

    def new_model(self) -> nn.Module:
        """On the CPU, so that the initial weights do not depend on the device."""
        torch.default_generator.manual_seed(self.torch_seed("weights"))
        return build("model", self.config["model"], self.scenario.data.shape, self.classes)

    def new_loss(self) -> Loss:
        loss = build("loss", self.config["loss"])
        if not isinstance(loss, Loss):
            raise InputError(f"{self.config['loss']['_target_']} is not a loss. Derive it from bench.Loss.")
        return loss


@dataclass(frozen=True)
class Needs:
    """What the runner must know to stack a configuration's runs."""

    pretraining_width: int
    width: int
    on_cpu: bool


def check(config: Config, here: bool = True) -> Needs:
    """`here` is false on a machine that only submits jobs, and need not have their device."""
    setup = Setup(config)
    trainer, memory, data = setup.trainer, setup.memory, setup.scenario.data
    device = pick_device(trainer.device if here else "cpu")
    trainer.check(memory, data.has_images)
    if trainer.shift >= min(data.shape[1:], default=1):
        raise InputError(f"trainer.shift={trainer.shift} would move images out of their frame. Lower it.")
    replays = memory.size and isinstance(trainer, Online)
    if not (replays or memory.retrieves_uniformly):
        raise InputError("Without a memory and an online trainer there is nothing to retrieve. Use retrieval=uniform.")
    if setup.decoder and not trainer.keeps_pretrained_weights:
        raise InputError(
            "This trainer starts a new model, whose latent space is unrelated to the old. Use latent=none."
        )
    if setup.new_loss().stores_logits and not replays:
        raise InputError("This loss replays stored logits, so it needs a memory and an online trainer. Choose both.")
    if setup.decoder and not len(setup.scenario.pretraining):
        raise InputError("latent=decoder compares with a pre-trained encoder, which only stream=drift has. Use that.")
    model = setup.new_model()
    if (shape := tuple(model.eval()(torch.zeros(2, *data.shape)).shape)) != (2, setup.classes):
        raise InputError(f"The model maps 2 samples to shape {shape}. It must return (2, {setup.classes}) logits.")
    pretraining = setup.pretraining
    width = stack_width(model, trainer.engine, trainer.optimizer, trainer.batch_size, device)
    return Needs(
        stack_width(model, trainer.engine, pretraining.optimizer, pretraining.batch_size, device),
        1 if memory.reads_model else width,
        device.type == "cpu",
    )
