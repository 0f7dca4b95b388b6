"""The data of a learner that reads one column of scores, which the other learners of a comparison need not see."""

from dataclasses import replace
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.dataset import Dataset
from bench.data.scenario import Scenario
from bench.metrics.log import UNKNOWN
from bench.tables.cells import listing
from bench.tables.column import Column
from bench.tables.schema import Schema
from bench.tables.table import Table


def with_column_of(estimator: Any, scenario: Scenario) -> Dataset:
    data, name = scenario.data, str(estimator.column)
    if not isinstance(table := data.inputs, Table):
        raise InputError("This learner reads a column of scores, and the data is no table. Give a table that has them.")
    features = {column.name: values for column, values in table.single_columns() if column.kind == "number"}
    columns = features | {own: values[data.rows] for own, values in data.ignored.items()}
    if name not in columns:
        raise InputError(
            f"learner.column={estimator.column} names no column of numbers. There are {listing(list(columns))}."
        )
    if (is_gap := np.isnan(scores := columns[name])).any():
        raise InputError(
            f"Column {name!r} has no score in {is_gap.sum():,} rows, such as row {data.rows[is_gap].min() + 1}. "
            "Fill them in, or remove those rows, so that all learners are scored on the same."
        )
    labels = scenario.true_labels(np.concatenate([scenario.pretraining, scenario.stream]))
    counts = np.bincount(labels[labels != UNKNOWN], minlength=len(scenario.class_names))
    estimator.introduce(scores, dict(zip(scenario.class_names, counts.tolist(), strict=True)), name in features)
    schema = replace(data.schema, columns=(Column(name),)) if data.schema else Schema((Column(name),))
    return replace(data, inputs=Table.of_numbers(scores[:, None], schema.features), schema=schema, source=None)
