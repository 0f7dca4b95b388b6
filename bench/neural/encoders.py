"""The `encoder` group: frozen models that turn a batch of texts or images into feature vectors.

`takes` says what a batch is: a list of texts, a list of Pillow photos, or one float32 array of images.
`weights` finds a model's files without loading it, so that stored features can be checked against them.
"""

import contextvars
import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bench.core.edges import edge_histograms
from bench.core.extras import extra
from bench.core.options import Count
from bench.neural import hub

DEVICE = contextvars.ContextVar("device", default="auto")  # a sweep sets it to its `trainer.device`


class EdgeEncoder:
    """An image's 128 edge counts: how much each of 8 directions occurs in each cell of a 4×4 grid.

    >>> bench.EdgeEncoder()(np.ones((5, 1, 28, 28))).shape
    (5, 128)
    """

    takes = "images"

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return edge_histograms(images)


class TextEncoder:
    """A Sentence Transformers model, by its name on the Hugging Face hub or its folder.

    >>> tuple(bench.TextEncoder("sentence-transformers/all-MiniLM-L6-v2")(["My card is lost."]).shape)
    (1, 384)
    """

    takes = "text"

    def __init__(self, name: str) -> None:
        library = extra("sentence_transformers", "text", "encoder=text")
        with hub.loading("encoder", name, "sentence-transformers/all-MiniLM-L6-v2"):
            self.model = library.SentenceTransformer(str(hub.folder("encoder", name) or name), device=_device())

    def __call__(self, texts: list[str]) -> np.ndarray:
        return self.model.encode(texts, show_progress_bar=False)

    @staticmethod
    def weights(name: str) -> list[Path]:
        if folder := hub.folder("encoder", name):
            return [folder]
        repositories = [name] if "/" in name else [f"sentence-transformers/{name}", name]
        return hub.snapshots(repositories, "text", "encoder=text", os.environ.get("SENTENCE_TRANSFORMERS_HOME"))


class ImageEncoder:
    """A timm model without its head, by its name on the Hugging Face hub or its folder.

    >>> from PIL import Image
    >>> tuple(bench.ImageEncoder("resnet18.a1_in1k", size=64)([Image.new("RGB", (80, 60))]).shape)
    (1, 512)
    """

    takes = "photos"

    def __init__(self, name: str, size: Count | None = None) -> None:
        model = hub.timm_model("encoder", name, size)
        import timm

        settings = timm.data.resolve_model_data_config(model)
        if size:
            settings["input_size"] = (settings["input_size"][0], size, size)
        self.mode = "L" if settings["input_size"][0] == 1 else "RGB"
        self.device, self.transform = _device(), timm.data.create_transform(**settings)
        self.model = model.eval().to(self.device)

    def __call__(self, photos: list[Image.Image]) -> Any:
        import torch

        return self.model(torch.stack([self.transform(photo.convert(self.mode)) for photo in photos]).to(self.device))

    @staticmethod
    def weights(name: str, size: int | None = None) -> list[Path]:
        return hub.timm_files("encoder", name)


def _device() -> str:
    from bench.neural.devices import pick_device

    return str(pick_device(DEVICE.get()))
