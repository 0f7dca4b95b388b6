"""How each class's mean latent moved between two torch models, in figures and in pictures."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from bench.auditing.gate.result import Audit
from bench.core.errors import InputError
from bench.memory.policies.reservoir import Reservoir
from bench.metrics.recall import latent_moves
from bench.neural.decoder import Decoder, mirrored_widths
from bench.neural.evaluation import class_means
from bench.neural.replay.memory import ReplayMemory, as_tensor
from bench.report.document import Figure

DECODER_SAMPLES = 4000


class ImageSample:
    """A uniform sample of the images, since data is often sorted by class."""

    def __init__(self) -> None:
        self.memory, self.seen = ReplayMemory(Reservoir(), DECODER_SAMPLES), 0

    def add(self, inputs: object, rows: int) -> None:
        if getattr(inputs, "ndim", 0) in (3, 4):
            x = as_tensor(inputs, "inputs").detach().to("cpu", torch.get_default_dtype())
            self.memory.add(x.reshape(rows, -1, *x.shape[-2:]), torch.arange(self.seen, self.seen + rows))
        self.seen += rows


def with_latents(
    result: Audit, latents: list[list[Tensor]], truth: np.ndarray, names: list[str], sample: ImageSample, old: nn.Module
) -> Audit:
    """Add how the class means moved. `latents` holds the old and the new model's, batch by batch."""
    drawn = sample.memory.sample(DECODER_SAMPLES) if len(sample.memory) else None
    with torch.inference_mode(False), torch.autocast("cpu", enabled=False):  # the caller's modes would stop the decoder
        before, after = (torch.cat(batches).to(torch.get_default_dtype()) for batches in latents)
        if before.shape != after.shape:
            raise InputError("The layer differs in size between the models. Name a layer that they share, or none.")
        means = [class_means(values, truth.astype(np.int64), len(names)) for values in (before, after)]
        result = replace(result, latent_shift=_shift(means, names))
        if drawn:
            images, positions = (part.clone() for part in drawn)
            decode = Decoder().fit(before[positions], images.__getitem__, mirrored_widths(old), seed=0)
            result._pictures.append(_pictures(result, names, [decode(mean).numpy() for mean in means]))
    return result


def _shift(means: list[Tensor], names: list[str]) -> pd.DataFrame:
    distances, towards = latent_moves(means[0].numpy(), means[1].numpy())
    shares = pd.DataFrame(towards, index=names, columns=names, dtype=float).dropna(how="all")
    moved = pd.Series(distances, index=names, dtype=float)[shares.index]
    table = pd.DataFrame({"moved": moved, "towards": shares.idxmax(axis=1), "share": shares.max(axis=1)})
    return table.rename_axis("class").reset_index()


def _pictures(result: Audit, names: list[str], decoded: list[np.ndarray]) -> Figure:
    from bench.report.pictures import evolution_figure

    worst_first = result.per_class.sort_values("change")["class"]
    rows = [(f"class {name}", decoded[0][names.index(name)], decoded[1][names.index(name)]) for name in worst_first]
    note = (
        "Each class's mean latent, decoded by a network trained on the old model's latents. The worst class is first."
    )
    return Figure("latent", "Latent evolution", lambda: evolution_figure(rows), note)
