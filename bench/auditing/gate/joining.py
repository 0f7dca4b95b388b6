"""Open the gate's one or two files, and find the row of each sample in each."""

from argparse import Namespace
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bench.auditing.gate import repeats
from bench.auditing.reading import cells_in, schema_of
from bench.core.errors import InputError, Setting
from bench.tables.cells import Cells, comparable_name
from bench.tables.infer.keys import Keys

USUAL_ID = "id"


@dataclass(frozen=True)
class PredictionFile:
    """A table, and which of its rows holds each sample."""

    table: Cells
    order: np.ndarray

    def has(self, name: str) -> bool:
        return _has(self.table, name)

    def column(self, index: int) -> pd.Categorical:
        return self.table.texts(index)[self.order]

    def place(self, samples: np.ndarray, index: int) -> str:
        """Where the first marked sample stands in the file."""
        return self.table.place(self.order[samples.argmax()], index)


def joined(options: Namespace) -> tuple[list[PredictionFile], str | None]:
    """The files, and the column that names the samples."""
    name = options.id or USUAL_ID
    if not options.new_file:
        table = cells_in(options.file, "label", options.label, options.sheet)
        other_roles = [options.label, options.group or "", *options.slice]
        if options.id or (_has(table, name) and name not in map(comparable_name, other_roles)):
            return [PredictionFile(table, _each_once(table, name, options.label))], name
        return [PredictionFile(table, np.arange(len(table)))], None
    tables = [cells_in(path, "id", name, options.sheet) for path in (options.file, options.new_file)]
    if not options.id and not all(_has(table, name) for table in tables):
        raise InputError(
            "Two files need a column that names each sample in both.", Setting("To name it", "id", "COLUMN")
        )
    rows = [_each_once(table, name, options.label) for table in tables]
    ids = [_all_ids(table, name).take(own) for table, own in zip(tables, rows, strict=True)]
    for own, other in ((1, 0), (0, 1)):
        order = pc.index_in(ids[own], value_set=ids[other])
        if order.null_count:
            raise InputError(
                f"{tables[other].source} lacks {order.null_count:,} of the ids in {tables[own].source}, such as "
                f"{ids[own].filter(order.is_null())[0].as_py()!r}. Give both files the same samples."
            )
    return [PredictionFile(tables[0], rows[0]), PredictionFile(tables[1], rows[1][order.to_numpy()])], name


def _has(table: Cells, name: str) -> bool:
    return comparable_name(name) in map(comparable_name, table.names)


def _each_once(table: Cells, name: str, label: str) -> np.ndarray:
    ids = table.strings(table.index(name, "id")).dictionary_encode()
    if len(ids.dictionary) == len(table):
        return np.arange(len(table))
    codes, is_labelled = ids.indices.to_numpy(), np.ones(len(table), dtype=bool)
    if _has(table, label):
        is_labelled = ~schema_of(table, Keys(label)).texts(table, "label").isna()
    return repeats.once(np.where(codes == pc.index(ids.dictionary, "").as_py(), -1, codes), is_labelled)


def _all_ids(table: Cells, name: str) -> pa.Array:
    ids = table.strings(index := table.index(name, "id"))
    if (row := pc.index(ids, "").as_py()) >= 0:
        raise InputError("the id is missing.", place=table.place(row, index), remedy="Fill it in, or remove the row.")
    return ids
