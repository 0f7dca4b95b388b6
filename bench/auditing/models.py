"""Audit two classifiers by running them on the same data."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch

from bench.auditing.answers import Answers
from bench.auditing.batches import batches, is_pair
from bench.auditing.calling import Caller
from bench.auditing.columns import aligned, as_column, named
from bench.auditing.comparison import Outcomes, compare
from bench.auditing.latent import ImageSample, with_latents
from bench.auditing.predictions import as_slices, matched, slice_columns
from bench.auditing.result import Audit
from bench.auditing.verdicts import Rules
from bench.core.errors import InputError

Said = tuple[np.ndarray, int | None]  # see Answers.read


def audit(
    before: Any,
    after: Any,
    data: Any,
    *,
    class_names: Sequence[str] | None = None,
    layer: str | None = None,
    threshold: float = 0.0,
    alpha: float = 0.05,
    metric: str = "recall",
    large_fall: float | None = None,
    slices: Any = None,
    new_classes: Sequence[Any] = (),
    allow_unmatched: bool = False,
) -> Audit:
    """Does `after` classify worse than `before`: overall, in a class or in a slice?

    Each is a torch module, an estimator with `predict`, or a function. `data` is (inputs, labels), a Dataset or a
    DataLoader. `layer` names a module of both models whose output is the latent space. `threshold` is in points.
    Neither model is changed.
    """
    rules, layer = Rules(threshold, alpha, metric, large_fall), None if layer is None else str(layer)
    by = _slices(slices, data)
    answers, images, parts = [Answers("before"), Answers("after")], ImageSample(), []
    with contextlib.ExitStack() as stack, torch.no_grad():
        callers = [Caller(before, "before", layer, stack), Caller(after, "after", layer, stack)]
        for inputs, labels in batches(data):  # one pass for both, since a loader may shuffle
            if not len(labels):
                continue
            parts.append(labels)
            for caller, answer in zip(callers, answers, strict=True):
                answer.add(caller(inputs, len(labels)), len(labels))
            if layer:
                images.add(inputs, len(labels))
    if not parts:
        raise InputError("The data is empty. Give labelled samples that neither model was trained on.")
    if pd.isna(labels := _whole(np.concatenate(parts))).any():
        raise InputError("A label is missing. Fill it in, or remove the sample.")
    names = None if class_names is None else list(map(str, class_names))
    classes = len(names) if names else int(labels.max()) + 1 if _are_positions(labels) else len(pd.unique(labels))
    said = [
        answer.read(labels, max(classes, 2), gives_classes=hasattr(model, "classes_"))
        for answer, model in zip(answers, (before, after), strict=True)
    ]
    outcomes = _outcomes(labels, said, names, as_slices(by, len(labels)), new_classes, allow_unmatched)
    result = compare(outcomes, rules)
    if not layer:
        return result
    latents = [caller.latents for caller in callers]
    return with_latents(result, latents, outcomes.truth, outcomes.names, images, callers[0].model)


def _slices(slices: Any, data: Any) -> dict[str, Any]:
    if not (by := slice_columns(slices)):
        return {}
    if not is_pair(data):
        raise InputError("A loader may shuffle, which would part samples from their slices. Give (inputs, labels).")
    given = {"labels": data[1], "inputs": data[0]} | {f"slices[{name!r}]": values for name, values in by.items()}
    return dict(zip(by, aligned(given)[2:], strict=True))


def _whole(values: np.ndarray) -> np.ndarray:
    """Binary models are often trained on, and answer with, floats or booleans."""
    kind = values.dtype.kind
    return values.astype(np.int64) if kind == "b" or (kind == "f" and (values % 1 == 0).all()) else values


def _are_positions(values: np.ndarray) -> bool:
    return values.dtype.kind in "iu" and values.min() >= 0


def _outcomes(
    labels: np.ndarray,
    said: list[Said],
    names: list[str] | None,
    slices: dict[str, pd.Categorical],
    new_classes: Sequence[Any],
    allow_unmatched: bool,
) -> Outcomes:
    widths = [width for _, width in said if width]
    if widths:
        names = names or list(map(str, range(max(widths))))
        if not len(set(names)) == len(names) == max(widths):
            raise InputError(f"class_names has {len(set(names))} names for {max(widths)} outputs. Give one for each.")
    truth = _column(labels, names)
    if widths and not set(truth.categories) <= set(names or []):
        raise InputError(
            f"The labels must be integers from 0 to {max(widths) - 1}, one per sample, like the models' outputs. "
            "For other labels, name the outputs in order with class_names."
        )
    old, new = (named(values, names or []) if width else _column(_whole(values), names) for values, width in said)
    if len(widths) < 2:
        if old.isna().any() or new.isna().any():
            raise InputError("A model gives no prediction for some sample. Use bench.audit_predictions for that.")
        return matched(truth, old, new, slices, new_classes, allow_unmatched)
    # Both answer by position, so no class can go by two names.
    assert names
    if unknown := set(added := list(map(str, new_classes))) - set(names):
        raise InputError(f"The new class {min(unknown)!r} is none of the models' outputs. Check new_classes.")
    codes = (column.set_categories(names).codes.astype(np.int64) for column in (truth, old, new))
    return Outcomes(next(codes), next(codes), next(codes), names, slices, added)


def _column(values: np.ndarray, names: list[str] | None) -> pd.Categorical:
    """Integers are positions in `names`, if they can be."""
    return named(values, names) if names and _are_positions(values) and values.max() < len(names) else as_column(values)
