"""Audit two classifiers by running them on the same data."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from bench.auditing.columns import aligned, as_column, slice_columns
from bench.auditing.gate.comparison import compare
from bench.auditing.gate.counting import Outcomes
from bench.auditing.gate.predictions import as_logs, each_once, ids_of, matched, with_parts
from bench.auditing.gate.result import Audit
from bench.auditing.gate.verdicts import Rules
from bench.auditing.models.answers import EstimatorScores, ModelAnswers
from bench.auditing.models.batches import batches, is_pair
from bench.auditing.models.calling import Caller
from bench.auditing.models.latent import ImageSample, with_latents
from bench.auditing.names import Spelling
from bench.auditing.scores import Scores
from bench.core.errors import InputError
from bench.tables.cells import categorical_from


def audit(
    before: Any,
    after: Any,
    data: Any,
    *,
    class_names: Sequence[str] | None = None,
    layer: str | None = None,
    threshold: float = 0.0,
    alpha: float = 0.05,
    metric: str = "all",
    large_fall: float | None = None,
    budget: float | None = None,
    slices: Any = None,
    group: Any = None,
    id: Any = None,
    new_classes: Sequence[Any] = (),
    allow_unmatched: bool = False,
) -> Audit:
    """Does `after` classify worse than `before`: overall, in a class or in a slice?

    Each is a torch module, an estimator with `predict`, or a function. `data` is (inputs, labels), a Dataset or a
    DataLoader. `layer` names a module of both models whose output is the latent space. `threshold` is in points.
    Neither model is changed.

    >>> x = np.linspace(-1, 1, 200)
    >>> audit(lambda x: x > 0, lambda x: x > 0.5, (x, x > 0), metric="recall").flagged
    ['1']
    """
    rules, layer = Rules(threshold, alpha, metric, large_fall, budget), None if layer is None else str(layer)
    group, ids, by = _in_order_of_labels(group, id, slices, data)
    estimated = [EstimatorScores(before), EstimatorScores(after)]
    answers, images, parts = [ModelAnswers("before"), ModelAnswers("after")], ImageSample(), []
    with contextlib.ExitStack() as stack, torch.no_grad():
        callers = [Caller(before, "before", layer, stack), Caller(after, "after", layer, stack)]
        for inputs, labels in batches(data):  # one pass for both, since a loader may shuffle
            if not len(labels):
                continue
            parts.append(labels)
            for caller, answer, scores in zip(callers, answers, estimated, strict=True):
                answer.add(caller(inputs, len(labels)), len(labels))
                scores.add(inputs)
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
    names = _output_names(said, names)
    outcomes = _outcomes(labels, said, names, new_classes, allow_unmatched)
    old, new = (_scores(values, own, names) for values, own in zip(said, estimated, strict=True))
    spelling = Spelling(pd.Categorical(outcomes.old.classes), [], [])
    old, new = (own and spelling.scores(own) for own in (old, new))
    outcomes = with_parts(outcomes, (old, new) if old and new else None, by, group)
    cut_from = old if said[0].ndim == 2 else None, new if said[1].ndim == 2 else None
    result = compare(each_once(replace(outcomes, cut_from=cut_from), ids), rules)
    if not layer:
        return result
    latents = [caller.latents for caller in callers]
    return with_latents(result, latents, outcomes.old.label, outcomes.old.classes, images, callers[0].model)


def _in_order_of_labels(group: Any, ids: Any, slices: Any, data: Any) -> tuple[Any, Any, dict[str, Any]]:
    by = slice_columns(slices)
    ids = ids_of(data[1], ids, group) if is_pair(data) else ids
    if group is None and ids is None and not by:
        return None, None, {}
    if not is_pair(data):
        raise InputError(
            "A loader may shuffle, and part samples from their slices, groups or ids. Give (inputs, labels)."
        )
    given = {"labels": data[1], "inputs": data[0], "group": group, "id": ids}
    _, _, group, ids, *columns = aligned(given | {f"slices[{name!r}]": values for name, values in by.items()})
    return group, ids, dict(zip(by, columns, strict=True))


def _whole(values: np.ndarray) -> np.ndarray:
    """Booleans and whole floats as integers. Binary models often answer with those."""
    kind = values.dtype.kind
    return values.astype(np.int64) if kind == "b" or (kind == "f" and (values % 1 == 0).all()) else values


def _are_positions(values: np.ndarray) -> bool:
    return values.dtype.kind in "iu" and values.min() >= 0


def _output_names(said: list[np.ndarray], names: list[str] | None) -> list[str]:
    """The class of each output column. `said` holds each model's scores or classes."""
    widths = [values.shape[1] for values in said if values.ndim == 2]
    if not widths:
        return names or []
    names = names or list(map(str, range(max(widths))))
    if not len(set(names)) == len(names) == max(widths):
        raise InputError(f"class_names has {len(set(names))} names for {max(widths)} outputs. Give one for each.")
    return names


def _outcomes(
    labels: np.ndarray, said: list[np.ndarray], names: list[str], new_classes: Sequence[Any], allow_unmatched: bool
) -> Outcomes:
    truth, give_scores = _column(labels, names), [values.ndim == 2 for values in said]
    if any(give_scores) and not set(truth.categories) <= set(names):
        raise InputError(
            f"The labels must be integers from 0 to {len(names) - 1}, one per sample, like the models' outputs. "
            "For other labels, name the outputs in order with class_names."
        )
    old, new = (
        categorical_from(own.argmax(axis=1), names) if own.ndim == 2 else _column(_whole(own), names) for own in said
    )
    if not all(give_scores):
        if old.isna().any() or new.isna().any():
            raise InputError("A model gives no prediction for some sample. Use bench.audit_predictions for that.")
        spelling = Spelling(truth, [old, new], [*truth.categories, *old.categories, *new.categories])
        truth, old, new = map(spelling.column, (truth, old, new))
        return matched(truth, old, new, spelling.names(new_classes), allow_unmatched)
    # Both answer by position, so no class can go by two names.
    added = list(map(str, new_classes))
    if unknown := set(added) - set(names):
        raise InputError(f"The new class {min(unknown)!r} is none of the models' outputs. Check new_classes.")
    return Outcomes(*as_logs([truth, old, new], names), new_classes=added)


def _scores(said: np.ndarray, estimated: EstimatorScores, names: list[str]) -> Scores | None:
    if said.ndim == 2:
        return Scores(said if said.dtype.kind == "f" else said.astype(float), names[: said.shape[1]])
    if found := estimated.read():
        return Scores(found[0], list(_column(_whole(found[1]), names)))
    return None


def _column(values: np.ndarray, names: list[str]) -> pd.Categorical:
    """The values as class names. Integers are positions in `names`, if they can be."""
    return (
        categorical_from(values, names)
        if names and _are_positions(values) and values.max() < len(names)
        else as_column(values)
    )
