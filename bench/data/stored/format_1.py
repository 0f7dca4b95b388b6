"""The held-out samples of a run in a store of format 1, as its saved model expects them.

Such a run split a user's file at random, kept every column, and encoded a table by its training rows.
"""

import hashlib
import json
from dataclasses import dataclass, replace

import numpy as np

from bench.core.options import build
from bench.core.seeds import generator
from bench.core.spec import DataSpec, Option
from bench.data.dataset import Dataset, members
from bench.data.encoding import encoded
from bench.data.files import labels, source
from bench.data.stored import format_2
from bench.tables.encode.calendar import PERIODS
from bench.tables.table import Table

FEW_CATEGORIES, MOST_CATEGORIES, TEST_SHARE, VALIDATION_SHARE = 20, 100, 0.2, 0.1


@dataclass(frozen=True)
class StoredColumns:
    """A table's columns as format 1 stored them, in file order."""

    numbers: np.ndarray  # with the timestamps among them
    categories: np.ndarray  # codes in alphabetical order
    cycles: np.ndarray
    standardise: bool

    @staticmethod
    def of(table: Table, standardise: bool) -> "StoredColumns":
        numbers, timestamps = iter(table.numbers.T), iter(table.timestamps.T)
        sources = {"number": numbers, "timestamp": timestamps}
        values = [next(sources[f.kind]) for f in table.columns if f.kind in sources for _ in range(f.width)]
        codes = [np.unique(words, return_inverse=True)[1] for words in table.categories.T]
        angles = 2 * np.pi * (table.timestamps[..., None] % PERIODS) / PERIODS
        cycles = np.nan_to_num(np.concatenate([np.sin(angles), np.cos(angles)], axis=2)).reshape(len(table), -1)
        nothing = np.empty((len(table), 0))
        return StoredColumns(
            np.column_stack([nothing, *values]),
            np.column_stack([nothing, *codes]).astype(np.int32),
            cycles.astype(np.float32),
            standardise,
        )

    @property
    def needs_fitting(self) -> bool:
        return bool(self.categories.size or (self.numbers.size and (self.standardise or np.isnan(self.numbers).any())))

    def vectors(self, train: np.ndarray) -> np.ndarray:
        known, missing = self.numbers[train], np.isnan(self.numbers)
        medians = np.array([np.median(own[~np.isnan(own)]) if (own == own).any() else np.nan for own in known.T])
        numbers = np.where(missing, medians, self.numbers)
        if self.standardise:
            mean, spread = numbers[train].mean(axis=0), numbers[train].std(axis=0)
            numbers = (numbers - mean) / np.where(spread > 1e-10 * abs(mean), spread, 1)
        numbers[:, np.isnan(medians)] = 0
        one_hot = [codes[:, None] == _kept(codes[train]) for codes in self.categories.T]
        return np.hstack([numbers, missing[:, missing[train].any(axis=0)], self.cycles, *one_hot], dtype=np.float32)


def held_out(spec: DataSpec, seed: int) -> tuple[np.ndarray, np.ndarray, str]:
    """Inputs, labels, and the fingerprint that the run had if its data is unchanged."""
    data = _as_it_was_split(spec.dataset)
    data = encoded(data, dict(spec.encoder)) if spec.encoder else data
    train, test = np.arange(data.train_size), np.arange(data.train_size, len(data.inputs))
    table = data.inputs if isinstance(data.inputs, Table) else None
    columns = None if table is None else StoredColumns.of(table[np.argsort(data.rows)], data.standardise)

    def fitted_on(ids: np.ndarray) -> Dataset:
        if table is None or columns is None:
            return data
        return replace(data, inputs=np.hstack([columns.vectors(data.rows[ids])[data.rows], table.embedded]))

    fingerprint = _fingerprint(fitted_on(train), columns)
    if spec.split == "validation":
        is_held = _hold_out(data.subclasses[train], VALIDATION_SHARE, generator(0, "validation"))
        train, test = train[~is_held], train[is_held]
    merged = build("diversity", spec.diversity, len(data.class_names), generator(seed, "diversity"))
    return np.asarray(fitted_on(train).take(test)), merged[data.class_of[data.subclasses[test]]], fingerprint


def _as_it_was_split(option: Option) -> Dataset:
    if option["_target_"] == format_2.FILE:
        data, is_given = _whole_file(option), bool(option["test_path"])
    elif (data := format_2.built_in(option)).file_rows is None:
        return data  # a public image set, whose split is its own
    else:
        order, is_given = np.argsort(data.rows), option["_target_"].endswith("banking77")
        data = replace(data, inputs=data.inputs[order], subclasses=data.subclasses[order])
    if is_given:
        test = np.arange(len(data.inputs)) >= data.train_size
    else:
        rng = generator(option.get("split_seed", 0), "test")
        test = _hold_out(data.subclasses, option.get("test_share", TEST_SHARE), rng)
    rows = np.argsort(test, kind="stable") if data.times is None else np.lexsort((data.times, test))
    inputs = source.in_rows(data.inputs, rows)
    return replace(data, inputs=inputs, subclasses=data.subclasses[rows], train_size=int((~test).sum()), file_rows=rows)


def _whole_file(option: Option) -> Dataset:
    read = format_2.contents(option, notes=[])
    class_names, subclass_names, class_of, subclasses = labels.classes_of(read, option["path"])
    data = Dataset(read.inputs, subclasses, read.first_file, class_names, subclass_names, class_of, read.divisor)
    return replace(data, times=read.moments, standardise=option["scale"] == "standard", originals=read.originals)


def _hold_out(groups: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    mask = np.zeros(len(groups), dtype=bool)
    for group in members(groups, groups.max() + 1):
        mask[rng.permutation(group)[: min(max(round(share * len(group)), 1), len(group) - 1)]] = True
    return mask


def _kept(codes: np.ndarray) -> np.ndarray:
    seen, counts = np.unique(codes, return_counts=True)
    if len(seen) <= FEW_CATEGORIES:
        return seen
    commonest = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
    return np.sort(seen[commonest[counts[commonest] > 1]])


def _fingerprint(data: Dataset, columns: StoredColumns | None) -> str:
    facts = [data.shape, data.train_size, data.class_names, data.subclass_names, data.divisor, data.domain_size]
    ranks = None if data.times is None else np.argsort(np.argsort(data.times, kind="stable"))
    arrays = [np.asarray(data.inputs), data.subclasses, data.class_of, data.file_rows, ranks]
    if columns and columns.needs_fitting:
        facts.append(columns.standardise)
        arrays += [columns.numbers, columns.categories, columns.cycles]
    if data.originals:
        facts.append(data.originals.digest)
    digest = hashlib.sha256(json.dumps(facts).encode())
    for array in arrays:
        if array is not None:
            digest.update(np.ascontiguousarray(array).ravel().data)
    return digest.hexdigest()[:16]
