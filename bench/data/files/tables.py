"""Samples from a training table and, perhaps, a test table, which is read by the training table's schema."""

import contextlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bench.core.errors import InputError
from bench.core.spec import digest
from bench.data.dataset import Originals
from bench.data.files.contents import Contents
from bench.tables.cells import Cells, FileFormat, listing
from bench.tables.column import Role
from bench.tables.formats.files import read_file
from bench.tables.infer.columns import with_marks_of
from bench.tables.infer.keys import Keys
from bench.tables.schema import Schema
from bench.tables.table import Table
from bench.tables.values import COMMA, GAPS, POINT


def read_cells(paths: list[Path], keys: Keys, known: Schema | None) -> list[Cells]:
    """The cells of each file. A schema says how the training file is written; the test file may differ."""
    label = keys.label or getattr(known and known.with_role("label"), "name", "label")
    written = known.file if known else FileFormat()
    formats = [written, FileFormat(header=written.header)]
    return [read_file(path, keys.file_format(own), ("label", label)) for path, own in zip(paths, formats, strict=False)]


def from_cells(files: list[Cells], schema: Schema, keys: Keys) -> Contents:
    """The samples in these cells. It empties `files`, whose text is several times the size of the values."""
    schema.index(files[0], "label")
    if not schema.features:
        reasons = [f"{one.name!r}: {one.why}" for one in schema.columns if one.role in ("id", "ignored")]
        cause = f"{files[0].source} has no feature columns ({'; '.join(reasons[:3]) or 'it has only the label'})."
        raise InputError(cause, remedy="Add some, shorten dataset.ignore, or list one in dataset.keep.")
    schemas = [schema, *(replace(schema, columns=with_marks_of(test, schema.columns, keys)) for test in files[1:])]
    pairs = list(zip(schemas, files, strict=False))

    def names(role: Role) -> np.ndarray | None:
        parts = [_words(schema.texts(cells, role)) for cells in files] if schema.with_role(role) else []
        return np.concatenate(parts) if parts else None

    labels, subclasses, groups = names("label"), names("subclass"), names("group")
    assert labels is not None
    if subclasses is not None:
        _check_subclasses(files, schema)
    if groups is not None:
        groups[np.isin(groups, [name for name in pd.unique(groups) if name.lower() in GAPS])] = ""
    moments = _joined([own.times(cells) for own, cells in pairs])
    label_moments = _joined([own.label_times(cells) for own, cells in pairs])
    if label_moments is not None:
        labels = np.where(np.isnan(label_moments), "", labels)
    table, first_file = Table.joined([own.read(cells) for own, cells in pairs]), len(files[0])
    originals, notes = _texts(files, schema, keys), [note for cells in files for note in cells.notes]
    ignored = _ignored_numbers(files, schema)
    files.clear()
    pairs.clear()
    pa.default_memory_pool().release_unused()
    return Contents(
        table,
        labels,
        first_file,
        subclasses,
        moments,
        originals,
        label_moments,
        groups,
        notes=notes,
        schema=schema,
        ignored=ignored,
    )


def _ignored_numbers(files: list[Cells], schema: Schema) -> dict[str, np.ndarray]:
    """The ignored columns of numbers, which `learner=logged` may read as another model's scores."""
    found = {}
    form = COMMA if any(column.format == COMMA for column in schema.columns) else POINT
    for name in (column.name for column in schema.columns if column.role == "ignored"):
        with contextlib.suppress(InputError):
            found[name] = np.concatenate([cells.numbers(cells.index(name, "ignore"), form) for cells in files])
    return found


def _words(texts: pd.Categorical) -> np.ndarray:
    return np.array([*texts.categories, ""], dtype=object)[texts.codes]


def _joined(parts: list[np.ndarray | None]) -> np.ndarray | None:
    return None if parts[0] is None else np.concatenate([part for part in parts if part is not None])


def _check_subclasses(files: list[Cells], schema: Schema) -> None:
    for cells in files:
        is_labelled = schema.labels.read(schema.texts(cells, "label")).notna()
        if (missing := schema.texts(cells, "subclass").isna() & is_labelled).any():
            place = cells.place(int(missing.argmax()), schema.index(cells, "subclass"))
            raise InputError("the value is missing.", place=place, remedy="Fill it in, or remove the row.")


def _texts(files: list[Cells], schema: Schema, keys: Keys) -> Originals | None:
    if not (columns := schema.of_kind("text")):
        return None
    items, doubt = [text for cells in files for text in schema.free_texts(cells)], None
    path, names = files[0].source, listing([column.name for column in columns])
    note = (
        f"{path}: column {names} holds free text. Add encoder=text, or list it in dataset.ignore or "
        "dataset.categorical."
    )
    if len(columns) > max(1, len(keys.text)) and keys.schema is None:
        doubt = f"{path}: the columns {names} hold free text. List each in dataset.text or in dataset.ignore."
    return Originals("text", items, digest(items), note, doubt)
