"""Audit two torch classifiers."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, TensorDataset

from bench.auditing.predictions import Audit, compare
from bench.core.errors import InputError
from bench.learners.decoder import Decoder, mirrored_widths
from bench.learners.evaluation import class_means
from bench.memory.policies.reservoir import Reservoir
from bench.memory.replay import ReplayMemory, as_tensor
from bench.report.document import Figure
from bench.report.metrics import latent_moves

ROWS = 256
DECODER_SAMPLES = 4000


def audit(
    before: nn.Module,
    after: nn.Module,
    data: tuple[Tensor, Tensor] | Dataset | Iterable,
    *,
    class_names: Sequence[str] | None = None,
    layer: str | None = None,
    threshold: float = 0.0,
    alpha: float = 0.05,
) -> Audit:
    """Which classes does `after` classify worse than `before`?

    `data` is (inputs, labels), a Dataset of such pairs, or a DataLoader. `layer` names a module of both models whose
    output is the latent space. `threshold` is in points. Neither model is changed.
    """
    layer = None if layer is None else str(layer)
    labels, old, new = [], [], []
    pictured = ReplayMemory(Reservoir(), DECODER_SAMPLES)  # from the whole pass, since data is often sorted by class
    seen = 0
    with _reading(before, layer, "before") as read_old, _reading(after, layer, "after") as read_new:
        for x, y in _batches(data):  # one pass for both, since a loader may shuffle
            labels.append(y.cpu())
            old.append(read_old(x))
            new.append(read_new(x))
            if layer and x.ndim in (3, 4):
                pictured.add(x.cpu().float().reshape(len(x), -1, *x.shape[-2:]), torch.arange(seen, seen + len(x)))
            seen += len(x)
    if not labels:
        raise InputError("The data is empty. Give labelled samples that neither model was trained on.")
    truth = torch.cat(labels).numpy()
    (old_logits, old_latents), (new_logits, new_latents) = (
        map(torch.cat, zip(*part, strict=True)) for part in (old, new)
    )
    classes = max(old_logits.shape[1], new_logits.shape[1])
    if truth.ndim != 1 or truth.dtype.kind not in "iu" or not 0 <= truth.min() <= truth.max() < classes:
        raise InputError(
            f"The labels must be integers from 0 to {classes - 1}, one per sample, like the models' outputs."
        )
    names = [str(name) for name in (range(classes) if class_names is None else class_names)]
    if len(set(names)) != classes or len(names) != classes:
        raise InputError(f"class_names has {len(set(names))} different names for {classes} outputs. Give one for each.")
    truth = truth.astype(np.int64)
    result = compare(truth, old_logits.argmax(1).numpy(), new_logits.argmax(1).numpy(), names, threshold, alpha)
    if not layer:
        return result
    if old_latents.shape != new_latents.shape:
        raise InputError(f"Layer {layer!r} differs in size between the models. Name a layer that they share, or none.")
    means = [class_means(latents, truth, classes) for latents in (old_latents, new_latents)]
    result = replace(result, latent_shift=_shift(means, names))
    if len(pictured):
        images, positions = pictured.sample(DECODER_SAMPLES)
        decode = Decoder().fit(old_latents[positions], images.__getitem__, mirrored_widths(before), seed=0)
        result._pictures.append(_pictures(result, names, [decode(mean).numpy() for mean in means]))
    return result


def _batches(data: Any) -> Iterator[tuple[Tensor, Tensor]]:
    if isinstance(data, tuple | list) and len(data) == 2 and hasattr(data[0], "shape"):
        if len(data[0]) != len(data[1]):
            raise InputError(f"There are {len(data[0])} inputs and {len(data[1])} labels. Give one label per input.")
        data = TensorDataset(as_tensor(data[0], "inputs"), as_tensor(data[1], "labels"))
    for batch in DataLoader(data, ROWS, generator=torch.Generator()) if isinstance(data, Dataset) else data:
        if not isinstance(batch, tuple | list) or len(batch) < 2:
            raise InputError(f"A batch of the data is a {type(batch).__name__}. Give pairs of inputs and labels.")
        yield as_tensor(batch[0], "inputs"), as_tensor(batch[1], "labels")


@contextlib.contextmanager
def _reading(model: nn.Module, layer: str | None, name: str) -> Iterator[Any]:
    """A function from inputs to (logits, latents), with the model in evaluation mode for as long as it is used."""
    if not isinstance(model, nn.Module):
        raise InputError(f"`{name}` is a {type(model).__name__}. Give a torch module, or use bench.audit_predictions.")
    modules = dict(model.named_modules())
    if layer and layer not in modules:
        raise InputError(f"The model `{name}` has no layer {layer!r}. Choose from: {', '.join(list(modules)[1:30])}.")
    like = next(itertools.chain(model.parameters(), model.buffers()), torch.empty(0))
    caught = [torch.empty(0, 0)]

    def catch(module: nn.Module, inputs: Any, output: object) -> None:
        if not isinstance(output, Tensor):
            raise InputError(
                f"Layer {layer!r} returns a {type(output).__name__}. Name a layer that returns one tensor."
            )
        caught[0] = output.flatten(1).to("cpu", torch.float32, copy=True)  # a later layer may work in place

    def read(x: Tensor) -> tuple[Tensor, Tensor]:
        logits = model(x.to(like.device, like.dtype if x.is_floating_point() else x.dtype))
        if not isinstance(logits, Tensor) or logits.ndim != 2 or logits.shape[1] < 2 or len(logits) != len(x):
            raise InputError(f"The model `{name}` must return one score per sample and class. Wrap it so that it does.")
        if logits.isnan().any():
            raise InputError(
                f"The model `{name}` returns NaN, so it has no accuracy. Check its weights and the inputs."
            )
        if layer and len(caught[0]) != len(x):
            raise InputError(
                f"Layer {layer!r} of `{name}` gives no output per sample. Name one that every sample passes."
            )
        return logits.float().cpu(), caught[0]

    with contextlib.ExitStack() as stack:
        for module in modules.values():
            stack.callback(setattr, module, "training", module.training)
        stack.enter_context(torch.no_grad())
        if layer:
            stack.enter_context(modules[layer].register_forward_hook(catch))
        model.eval()
        yield read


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
