"""What a predictor checks before it learns."""

import functools
import logging
from typing import Any

import pandas as pd

from bench.core.errors import InputError
from bench.online.classes import Classes
from bench.tables.cells import comparable_name, listing
from bench.tables.infer.columns import ROLES
from bench.tables.schema import Schema

log = logging.getLogger(__name__)


def check_untrained(estimator: Any) -> None:
    if hasattr(estimator, "classes_"):
        raise InputError("The estimator has learned already, from rows in another encoding. Give a new one.")


def check_fixed_classes(classes: Classes, learned: Classes | None) -> None:
    """For a learner with a fixed number of classes: refuse a single class, and a new one."""
    if len(classes) < 2:
        raise InputError(
            "This learner has a fixed number of classes, and the first rows have only one. "
            "Name them all, as in Predictor(estimator, classes=[...])."
        )
    if learned and len(classes) > len(learned):
        raise InputError(
            f"This learner has a fixed number of classes, and {classes.names[len(learned)]!r} is not among "
            f"its {len(learned)}. Train it with all classes, as in Predictor(estimator, classes=[...]), "
            "or use one that takes new ones, such as bench.Grove."
        )


def check_order(index: pd.Index | None, labels: Any) -> None:
    """Refuse rows and labels with the same index in different orders, since either pairing could be meant."""
    if index is None or not isinstance(labels, pd.Series):
        return
    if not index.equals(labels.index) and set(index) == set(labels.index):
        raise InputError(
            "The rows and the labels have the same index in different orders. Give labels.loc[rows.index] to pair "
            "them by index, or labels.to_numpy() to pair them by position."
        )


@functools.lru_cache(maxsize=64)  # so that it is said once
def note_unknown(names: tuple[str, ...], schema: Schema) -> None:
    known = {comparable_name(column.name) for column in schema.columns}
    if unknown := [name for name in names if comparable_name(name) not in known]:
        log.warning("The predictor's columns are decided, so it does not learn from %s.", listing(unknown))


def check_roles(schema: Schema | None, times: dict[str, str]) -> None:
    """Refuse time columns that contradict the schema. `times` has the keys `time` and `label_time`."""
    if "label_time" in times and "time" not in times and not schema:
        raise InputError("A label time needs each row's own time too. Give time=COLUMN.")
    for key, name in times.items() if schema else ():
        if schema and getattr(schema.with_role(ROLES[key]), "name", None) != name:
            raise InputError(
                f"In the schema, {name!r} is not the {ROLES[key]}. Give Schema.infer the key {key}={name!r}."
            )
    if schema and not schema.features:
        raise InputError("The schema has no feature. Give that role to a column.")
