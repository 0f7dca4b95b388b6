"""Streams as arrays, and test-then-train on them, for benchmarks/grove.py."""

import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bench.metrics.counts import count_by_window, windowed_balanced

BATCH = 10
UNSCORED = 0.05


class Stream(NamedTuple):
    name: str
    rows: np.ndarray
    labels: np.ndarray
    categorical: list[int]

    def head(self, count: int) -> "Stream":
        return self._replace(rows=self.rows[:count], labels=self.labels[:count])

    @property
    def scored(self) -> slice:
        return slice(int(UNSCORED * len(self.labels)), None)

    def score(self, votes: np.ndarray) -> float:
        label, prediction = self.labels[self.scored], votes[self.scored].argmax(axis=1)
        return float(windowed_balanced(count_by_window(label, prediction, max(label.max() + 1, votes.shape[1]))))


def from_frame(name: str, frame: pd.DataFrame) -> Stream:
    """The classes are in the column `label`. They and the categories are numbered as they arrive."""
    features = frame.drop(columns="label")
    categorical = [at for at, kind in enumerate(features.dtypes) if not pd.api.types.is_numeric_dtype(kind)]
    for column in features.columns[categorical]:
        codes = pd.factorize(features[column])[0]
        features[column] = np.where(codes < 0, np.nan, codes)
    return Stream(name, np.ascontiguousarray(features, float), pd.factorize(frame["label"])[0], categorical)


def read(folder: Path) -> list[Stream]:
    paths = sorted(folder.glob("*.csv*"))
    if not paths:
        raise SystemExit(f"{folder} holds no CSV file.")
    return [from_frame(path.name.split(".")[0], pd.read_csv(path)) for path in paths]


def test_then_train(
    model: Any, stream: Stream, delay: int = 0, wrong: float = 0.0, seed: int = 0
) -> tuple[np.ndarray, float]:
    """Each row's probabilities, and the processor time. A `wrong` share of the labels is another class at random."""
    rows, classes, rng = stream.rows, stream.labels.max() + 1, np.random.default_rng(seed)
    others = (stream.labels + rng.integers(1, classes, len(rows))) % classes
    labels = np.where(rng.random(len(rows)) < wrong, others, stream.labels)
    votes = np.full((len(rows), classes), 1 / classes)
    model.set_params(categorical_features=stream.categorical)
    cast: dict[int, np.ndarray] = {}  # by the batch's first row, if the model learns from them as a predictor's does
    started = time.process_time()
    for start in range(0, len(rows), BATCH):
        batch = slice(start, start + BATCH)
        if start > delay:
            votes[batch] = 0
            if hasattr(model, "votes"):
                cast[start] = model.votes(rows[batch])
            own = model.probabilities_of(cast[start]) if start in cast else model.predict_proba(rows[batch])
            votes[batch, model.classes_] = own
        if start >= delay:
            arrived = slice(start - delay, start - delay + BATCH)
            extras = {"votes": cast.pop(start - delay, np.empty((BATCH, 0, 0)))} if hasattr(model, "votes") else {}
            model.partial_fit(rows[arrived], labels[arrived], **extras)
    return votes, time.process_time() - started


def divided_by_shares(votes: np.ndarray, labels: np.ndarray, span: float) -> np.ndarray:
    """What bench.Rebalanced does, for votes that were cast elsewhere."""
    counts, divided = np.zeros(votes.shape[1]), np.empty_like(votes)
    for start in range(0, len(labels), BATCH):
        divided[start : start + BATCH] = votes[start : start + BATCH] / np.maximum(counts, 1)
        for label in labels[start : start + BATCH]:
            counts *= 1 - 1 / span
            counts[label] += 1
    return divided
