"""A stored run's held-out samples, whatever the format of its store."""

from dataclasses import replace
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.options import build
from bench.core.seeds import generator
from bench.core.spec import DataSpec
from bench.data.dataset import Dataset
from bench.data.encoding import encoded
from bench.data.loading import forget_datasets, load_dataset
from bench.data.stored import format_1, format_2
from bench.online.predictor import Predictor
from bench.tables.encode.vectorizers import DenseVectorizer
from bench.tables.schema import Schema
from bench.tables.table import Table


def held_out(
    spec: DataSpec, seed: int, facts: dict[str, Any], predictor: Predictor | None
) -> tuple[np.ndarray, np.ndarray]:
    """Inputs as a network takes them, and labels. `predictor` is the run's own, if it was saved."""
    if "delay" in spec.evaluation:
        raise InputError("Test-then-train holds no samples out. Use save=[predictions] to see its answers.")
    forget_datasets()
    if facts["format"] == 1:
        inputs, labels, fingerprint = format_1.held_out(spec, seed)
        _check_unchanged(fingerprint, facts)
        return inputs, labels
    data = _dataset(dict(spec.dataset), facts)
    data = encoded(data, dict(spec.encoder)) if spec.encoder else data
    _check_unchanged((data if facts["format"] > 2 else replace(data, ignored={})).fingerprint, facts)
    if spec.dataset["_target_"].endswith(".river") and spec.dataset.get("seed") is None:  # each seed has its own draw
        data = _dataset({**spec.dataset, "seed": seed}, facts)
    train, test = data.split(spec.split)
    if isinstance(rows := data.take(test), Table) and isinstance(table := data.inputs, Table):
        if predictor and predictor.schema and isinstance(vectorizer := predictor.vectorizer, DenseVectorizer):
            rows = format_2.spelled_as_by(predictor.schema, rows)
        else:
            is_in_time = facts["format"] == 2 or data.is_in_time
            vectorizer = DenseVectorizer.for_rows(table[train], len(data.class_names), data.standardise, is_in_time)
            vectorizer.far_value *= facts["format"] > 2  # it was taken for a gap
        rows = vectorizer.transform_all(rows)
    assert isinstance(rows, np.ndarray)
    merged = build("diversity", spec.diversity, len(data.class_names), generator(seed, "diversity"))
    return rows, merged[data.class_of[data.subclasses[test]]]


def _dataset(option: dict[str, Any], facts: dict[str, Any]) -> Dataset:
    if facts["format"] == 2:
        return format_2.dataset(option, facts["notes"])
    if option["_target_"] == format_2.FILE and "schema" in facts:  # nothing is inferred again
        return build("dataset", {**option, "schema": Schema.of_yaml(facts["schema"], "The stored schema")})
    return load_dataset(option)


def _check_unchanged(fingerprint: str, facts: dict[str, Any]) -> None:
    if fingerprint != facts["fingerprint"]:
        raise InputError("The data of this run has changed since. Restore it, or run the sweep again.")
