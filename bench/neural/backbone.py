"""`model=timm`: a pretrained image model that goes on learning."""

from pathlib import Path
from typing import Literal, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from bench.core.errors import InputError
from bench.core.extras import extra
from bench.core.options import Count
from bench.neural import hub


class Backbone(nn.Module):
    """A timm model under a new linear head. Images are scaled and normalised as its pre-training had them.

    `train` says what learns beside the head: nothing, low-rank adapters (Hu et al., 2022), or all weights.

    >>> bench.Backbone((1, 8, 8), classes=3, name="resnet18.a1_in1k", size=32)(torch.rand(5, 1, 8, 8)).shape
    torch.Size([5, 3])
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        classes: int,
        name: str,
        train: Literal["head", "lora", "all"] = "head",
        size: Count | None = None,
        rank: Count = 8,
    ) -> None:
        super().__init__()
        if len(shape) != 3:
            raise InputError("model=timm needs images, but the data holds feature vectors. Use model=mlp.")
        self.body, self.trains_all = hub.timm_model("model", name, size), train == "all"
        settings = self.body.pretrained_cfg
        self.channels, *own_size = settings["input_size"]
        if shape[0] not in (1, self.channels):
            raise InputError(f"model.name={name} takes {self.channels} channels, not {shape[0]}. Choose another.")
        self.size = (size, size) if size else tuple(own_size)
        self.mean, self.std = (nn.Buffer(torch.tensor(settings[key]).view(-1, 1, 1)) for key in ("mean", "std"))
        self.body.requires_grad_(self.trains_all)
        if train == "lora":
            _add_adapters(self.body, rank)
        with torch.no_grad():
            self.head = nn.Linear(self.body.eval()(torch.zeros(1, self.channels, *self.size)).shape[1], classes)

    def forward(self, images: Tensor) -> Tensor:
        if images.shape[2:] != self.size:
            shrinks = images.shape[2] > self.size[0]
            images = interpolate(images, self.size, mode="bilinear", antialias=shrinks)
        return self.head(self.body((images - self.mean) / self.std))  # grey becomes colour as it is normalised

    def train(self, mode: bool = True) -> Self:
        """A frozen body also keeps the statistics of its batch norm."""
        super().train(mode)
        self.body.train(mode and self.trains_all)
        return self

    @staticmethod
    def weights(name: str, **_: object) -> list[Path]:
        """The files of the pretrained model. Their content is part of a run's id."""
        return hub.timm_files("model", name)


def _add_adapters(body: nn.Module, rank: int) -> None:
    """Add LoRA to every linear layer, and to every convolution that is not grouped."""
    peft = extra("peft", "image", "model.train=lora")
    layers = [
        name
        for name, layer in body.named_modules()
        if isinstance(layer, nn.Linear) or (isinstance(layer, nn.Conv2d) and layer.groups == 1)
    ]
    peft.inject_adapter_in_model(peft.LoraConfig(r=rank, lora_alpha=rank, target_modules=layers), body)
