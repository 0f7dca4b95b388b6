"""A data set as it was read for stores of formats 1 and 2, which hold no schema.

Categories were then compared in any letter case, yes and no were numbers, and whole numbers were only numbers.
A run's notes say which columns and labels it left out.
"""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from bench.core.errors import InputError
from bench.core.spec import Option
from bench.data import splits
from bench.data.dataset import Dataset
from bench.data.files import source
from bench.data.files.contents import Contents
from bench.data.files.copies import originals_of
from bench.data.files.tables import from_cells, read_cells
from bench.data.loading import load_dataset
from bench.tables import values
from bench.tables.cells import Cells, comparable_name
from bench.tables.column import Column
from bench.tables.infer.keys import Keys
from bench.tables.schema import Schema
from bench.tables.table import Table

FILE = "bench.data.files.load"
ONCE_GUESSED = ("sheet", "time_format")  # the first answer to such a question is what was taken


def dataset(option: Option, notes: list[str]) -> Dataset:
    if option["_target_"] != FILE:
        return built_in(option)
    samples, keep = contents(option, notes), source.keys_of(dict(option)).keep
    samples = replace(samples, labels=_classes(samples.labels, keep, notes))
    originals = np.arange(len(samples.labels)) if option["copies"] == "anywhere" else originals_of(samples)
    rules = splits.Rules(None if option["test_path"] else option["test_share"], option["split_seed"], False)
    return replace(source.dataset_of(samples, originals, rules, option["path"]), standardise=option["scale"] != "none")


def built_in(option: Option) -> Dataset:
    data = load_dataset(option)
    if not isinstance(table := data.inputs, Table) or data.originals:
        return data
    found = {column.name: cells.tolist() for column, cells in table.single_columns()}
    cells = Cells("The data", list(found), list(found.values()), np.arange(len(table)))
    schema = Schema(tuple(_as_then(column, cells, option.get("categorical") or []) for column in table.columns))
    return replace(data, inputs=schema.read(cells), schema=schema)


def contents(option: Option, notes: list[str]) -> Contents:
    paths, keys = source.paths_of(option["path"], option["test_path"]), source.keys_of(dict(option))
    if set(map(source.form_of, paths)) != {"table"}:
        return source.read(paths, keys, option.get("size"))
    while True:
        try:
            files = read_cells(paths, keys, None)
            return from_cells(files, _schema(files[0], keys, notes), keys)
        except InputError as error:
            answers = [one for one in error.settings if one.key in ONCE_GUESSED and getattr(keys, one.key) is None]
            if not answers:
                raise
            keys = replace(keys, **{answers[0].key: answers[0].value})  # type: ignore[arg-type]


def spelled_as_by(schema: Schema, table: Table) -> Table:
    """The table with each category in the one spelling that a predictor migrated from format 1 knows."""
    words = table.categories.copy()
    for at, column in enumerate(schema.of_kind("category")):
        words[:, at] = [values.category_of(word, column.format_of("category")) for word in words[:, at]]
    return replace(table, categories=words)


def _schema(cells: Cells, keys: Keys, notes: list[str]) -> Schema:
    cells = cells if cells.file.encoding else replace(cells, nominal=())  # only ARFF declared its categories
    ids = " ".join(note for note in notes if "counts the rows or identifies them" in note)
    index = [name for name in cells.row_names if comparable_name(name) not in map(comparable_name, keys.keep)]
    left_out = [name for name in cells.names if repr(name[:30]) in ids or name in index]
    schema = Schema.of(cells, replace(keys, keep=cells.names, ignore=keys.ignore + left_out))
    declared = [*keys.categorical, *cells.nominal]
    columns = (_as_then(one, cells, declared) if one.role == "feature" else one for one in schema.columns)
    return replace(schema, columns=tuple(columns))


def _as_then(column: Column, cells: Cells, declared: list[str]) -> Column:
    column = replace(column, also_category=False, mixed=())
    if column.kind != "category":
        return column
    words = {word.lower() for word in cells.texts(cells.index(column.name, "ignore")).categories} - values.NO_VALUE
    if words <= values.TRUTH_IN_FULL.keys() and comparable_name(column.name) not in map(
        comparable_name, map(str, declared)
    ):
        return replace(column, kind="number", format=values.LOOSE)
    return replace(column, format=values.ANY_CASE)


def _classes(labels: np.ndarray, keep: list[str], notes: list[str]) -> np.ndarray:
    """A class was named by its commonest spelling, in any letter case."""
    pending = {label for label in set(labels.tolist()) if any(f"newest rows have {label!r}," in note for note in notes)}
    written = ["" if label in pending else label for label in labels.tolist()]
    if "" in written and all(re.fullmatch(r"(-?\d+\.0)?", label) for label in set(written)):
        written = [label.removesuffix(".0") for label in written]
    usual, names = dict[str, str](), {}
    for label, _ in Counter(written).most_common():
        meaning = re.sub(r"^(-?\d+)[.,]0+$", r"\1", values.folded(label)) if len(label) > 1 else label
        names[label] = label if label in keep else usual.setdefault(meaning, label)
    return np.array([names[label] for label in written], dtype=object)
