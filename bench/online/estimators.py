"""Make an estimator ready for a predictor. A network's run needs this too, and should not wait for scikit-learn."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.tables.encode.vectorizers import DenseVectorizer, RawVectorizer, Vectorizer
from bench.tables.table import Table

EXPECTED_CLASSES = 8  # sizes the evidence of categories, where more classes may come


@dataclass(frozen=True)
class Tags:
    """What an estimator can take. It declares each as an attribute of that name; see docs/own-learner.md."""

    takes_raw: bool = False  # a table's numbers unscaled, gaps as NaN, and categories as codes
    takes_new_classes: bool = False  # so it is not told the classes in advance
    takes_times: bool = False  # partial_fit(times=...), in seconds
    takes_columns: bool = False  # partial_fit(columns=...) in the first call: what the features are named
    takes_ids: bool = False  # partial_fit(ids=...): the samples' places in a run's data
    takes_votes: bool = False  # partial_fit(votes=...): what votes(X) gave when the rows were predicted
    takes_history: bool = False  # the features of a row's history, unless the user says otherwise
    takes_clock: bool = False  # the hour and the weekday of a row's time, even without them
    takes_one_column: bool = False  # in a run, it gets the column that its `column` names, even an ignored one
    answers_untrained: bool = False  # it answers before its first batch too
    assumes_equal_classes: bool = False  # in its probabilities, which a predictor then brings to the recent mix


def tags_of(estimator: Any) -> Tags:
    return Tags(*(bool(getattr(estimator, tag.name, False)) for tag in fields(Tags)))


def new_vectorizer(tags: Tags, like: Table, classes: int) -> Vectorizer:
    if tags.takes_raw:
        return RawVectorizer(like)
    return DenseVectorizer(like, EXPECTED_CLASSES if tags.takes_new_classes else classes)


def as_estimator(model: Any) -> Any:
    if hasattr(model, "learn_one"):
        from bench.online.adapters import River

        return River(model)
    if isinstance(model, type) or not hasattr(model, "partial_fit") or _has_another_task(model):
        name = getattr(model, "__name__", type(model).__name__)
        raise InputError(
            f"{name} is no classifier with partial_fit. Give an instance of one, such as bench.Grove(). "
            "For a bench.Learner, take results.predictor(run_id) from a sweep."
        )
    return model


def _has_another_task(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and model.__sklearn_tags__().estimator_type in ("regressor", "clusterer")


def seeded(estimator: Any, rng: np.random.Generator) -> Any:
    """Seed each part of the estimator that has no seed, and would draw one from the system."""
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    unseeded = [key for key, value in parameters.items() if key.endswith("random_state") and value is None]
    return estimator.set_params(**{key: int(rng.integers(2**31)) for key in unseeded}) if unseeded else estimator
