"""Labelled data in any usual form, as batches of inputs and labels."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from bench.auditing.columns import aligned, as_array
from bench.core.errors import InputError

ROWS = 256
LABEL_KEYS = ["labels", "label", "y", "target", "targets"]


def is_pair(data: Any) -> bool:
    """Whether it is (inputs, labels), as opposed to a list of two batches."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        return False
    flat = isinstance(data[1], tuple | list) and all(map(np.isscalar, data[1]))
    return flat or any(hasattr(part, "shape") for part in data)


def batches(data: Any) -> Iterator[tuple[Any, np.ndarray]]:
    if isinstance(data, Mapping):
        data = _split(data)
    if is_pair(data):
        labels, inputs = aligned({"labels": data[1], "inputs": data[0]})
        labels = _labels(labels)
        inputs = inputs.tocsr() if hasattr(inputs, "tocsr") else inputs
        for part in _parts(inputs):
            if (rows := part.shape[0] if hasattr(part, "shape") else len(part)) != len(labels):
                raise InputError(f"There are {rows} inputs and {len(labels)} labels. Give one label per input.")
        for first in range(0, len(labels), ROWS):
            yield _cut(inputs, slice(first, first + ROWS)), labels[first : first + ROWS]
        return
    if not isinstance(data, Iterable | Dataset):
        raise InputError(f"The data is a {type(data).__name__}. Give (inputs, labels), a Dataset or a DataLoader.")
    for batch in DataLoader(data, ROWS, generator=torch.Generator()) if isinstance(data, Dataset) else data:
        inputs, labels = _split(batch)
        yield inputs, _labels(labels)


def _split(batch: Any) -> tuple[Any, Any]:
    if isinstance(batch, Mapping):
        if (key := next((key for key in LABEL_KEYS if key in batch), None)) is None:
            raise InputError(f"A batch is a dict without labels. Put them under one of: {', '.join(LABEL_KEYS)}.")
        return {name: values for name, values in batch.items() if name != key}, batch[key]
    if not isinstance(batch, tuple | list) or len(batch) < 2:
        raise InputError(f"A batch of the data is a {type(batch).__name__}. Give pairs of inputs and labels.")
    return batch[0], batch[1]


def _labels(given: Any) -> np.ndarray:
    labels = as_array(given)
    if labels.ndim == 0 or labels.size != len(labels):
        raise InputError(f"A batch's labels have the shape {labels.shape}. Give one class per sample.")
    return labels.reshape(-1).copy()  # a loader may reuse its memory


def _several(inputs: Any) -> bool:
    """Whether these are several inputs of one model, as a tuple of arrays is. A list holds samples."""
    return isinstance(inputs, tuple) and all(getattr(part, "ndim", 0) for part in inputs)


def _parts(inputs: Any) -> Iterable[Any]:
    return inputs.values() if isinstance(inputs, Mapping) else inputs if _several(inputs) else [inputs]


def _cut(inputs: Any, rows: slice) -> Any:
    if isinstance(inputs, Mapping):
        return {name: _cut(values, rows) for name, values in inputs.items()}
    return tuple(_cut(part, rows) for part in inputs) if _several(inputs) else getattr(inputs, "iloc", inputs)[rows]
