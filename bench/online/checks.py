"""What a predictor checks before it learns."""

import functools
import logging
from typing import Any

import pandas as pd

from bench.core.errors import InputError
from bench.online.classes import Classes
from bench.tables.cells import normal, some
from bench.tables.schema import Schema

log = logging.getLogger(__name__)


def check_untrained(estimator: Any) -> None:
    if hasattr(estimator, "classes_"):
        raise InputError("The estimator has learned already, from rows in another encoding. Give a new one.")


def check_fixed_classes(classes: Classes, learned: Classes | None) -> None:
    """For a learner that takes no new ones."""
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
    """If only one of the two was sorted, pairing by position is wrong. If an index was reset, pairing by index is."""
    if index is None or not isinstance(labels, pd.Series):
        return
    if not index.equals(labels.index) and set(index) == set(labels.index):
        raise InputError(
            "The rows and the labels have the same index in different orders. Give labels.loc[rows.index] to pair "
            "them by index, or labels.to_numpy() to pair them by position."
        )


@functools.lru_cache(maxsize=64)  # so that it is said once
def note_unknown(names: tuple[str, ...], schema: Schema) -> None:
    known = {normal(column.name) for column in schema.columns}
    if unknown := [name for name in names if normal(name) not in known]:
        log.warning("The predictor's columns are decided, so it does not learn from %s.", some(unknown))
