"""Other libraries' classifiers, as the estimators that a predictor drives."""

import itertools
import pickle
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.multiclass import OneVsOneClassifier
from sklearn.utils.metaestimators import available_if

from bench.core.codec import Storable
from bench.core.errors import InputError
from bench.tables.encode.vectorizers import RawVectorizer, Vectorizer

EQUAL_SHARES = "equal"  # as the `desired_dist` of River's samplers, whose classes are not known in a config


class Sklearn(Storable, ClassifierMixin, BaseEstimator):
    """Any scikit-learn classifier with `partial_fit`, also on a stream whose classes come late.

    $ python -m bench.run dataset=digits learner=sklearn
    """

    def __init__(self, estimator: Any) -> None:
        if not hasattr(estimator, "partial_fit") or not is_classifier(estimator):
            raise InputError(
                f"{type(estimator).__name__} is no classifier with partial_fit. Set learner.estimator._target_ to "
                "one, such as sklearn.linear_model.SGDClassifier, or use learner=refit."
            )
        self.estimator = estimator

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Start afresh with a clone of the estimator, and learn the rows as one batch."""
        self.estimator = clone(self.estimator)
        if hasattr(self, "classes_"):
            del self.classes_
        return self.partial_fit(X, y)

    def partial_fit(self, X: np.ndarray, y: np.ndarray, classes: np.ndarray | None = None) -> Self:
        if not hasattr(self, "classes_"):
            self.classes_ = np.unique(y if classes is None else classes)
            self.seen_ = np.zeros(len(self.classes_), dtype=bool)
        try:
            self.estimator.partial_fit(X.astype(float), y, classes=self.classes_)
        except ValueError as error:
            name = type(self.estimator).__name__
            raise InputError(
                f"{name} cannot learn these rows: {str(error).rstrip('.')}. Change its arguments or the estimator. "
                "If it needs counts as they are, add dataset.scale=none."
            ) from error
        self.seen_[np.searchsorted(self.classes_, y)] = True
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        if isinstance(self.estimator, OneVsOneClassifier):
            return self._pairwise_votes(X.astype(float))
        return self.estimator.predict(X.astype(float))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        # Naive Bayes takes the logarithm of an unseen class's count. The predictor refuses what is not finite.
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.estimator.predict_proba(X.astype(float))

    def _pairwise_votes(self, X: np.ndarray) -> np.ndarray:
        """Vote among the pairs of seen classes. OneVsOneClassifier would also ask a pair that has met neither."""
        if self.seen_.all():
            return self.estimator.predict(X)
        votes = np.tile(np.where(self.seen_, 0, -1), (len(X), 1))
        pairs = itertools.combinations(range(len(self.classes_)), 2)
        for pair, binary in zip(pairs, self.estimator.estimators_, strict=True):
            if self.seen_[list(pair)].all():
                votes[np.arange(len(X)), np.take(pair, binary.predict(X).astype(int))] += 1
        return self.classes_[votes.argmax(axis=1)]


class River(Storable, ClassifierMixin, BaseEstimator):
    """Any River classifier. It gets a table's features by name; docs/own-learner.md says which get them raw.

    $ python -m bench.run dataset=digits learner=river +learner.estimator.n_models=2
    """

    takes_columns = True
    columns_: Vectorizer | None = None  # without them, features are named by their position

    def __init__(
        self, estimator: Any, categorical_features: list[int] | None = None, random_state: int | None = None
    ) -> None:
        if not all(hasattr(estimator, method) for method in ("learn_one", "predict_one", "_multiclass")):
            raise InputError(
                f"{type(estimator).__name__} is no River classifier. Set learner.estimator._target_ to one."
            )
        self.estimator, self.categorical_features, self.random_state = estimator, categorical_features, random_state

    @property
    def takes_raw(self) -> bool:
        from river.compose import Pipeline

        parts = list(_parts(self.estimator))
        has_trees = any(hasattr(part, "nominal_attributes") for part in parts)
        is_plain_tree = has_trees and not any(isinstance(part, Pipeline) for part in parts)
        return is_plain_tree or any(map(_handles_columns, parts))

    @property
    def takes_new_classes(self) -> bool:
        return not any(hasattr(part, "desired_dist") for part in _parts(self.estimator))

    def partial_fit(
        self, X: np.ndarray, y: np.ndarray, classes: np.ndarray | None = None, columns: Vectorizer | None = None
    ) -> Self:
        self.columns_ = columns or self.columns_
        known = np.unique(np.concatenate([y, getattr(self, "classes_", y), y if classes is None else classes]))
        if known.max() > 1 and not self.estimator._multiclass:
            name = type(self.estimator).__name__
            raise InputError(f"{name} knows two classes only. Wrap it in river.multiclass.OneVsRestClassifier.")
        if not hasattr(self, "classes_"):
            self._prepare(known)
        self.classes_ = known
        try:
            for row, label in zip(self._rows(X), y.tolist(), strict=True):
                self.estimator.learn_one(row, label)
        except KeyError as error:
            cause = f"River's estimator asks for {error}, but a gap is left out of a row, and free text is hashed."
            raise InputError(cause, remedy="Fill the gaps in its pipeline, or make the text a category.") from error
        except TypeError as error:
            if not self.categorical_features:
                raise
            cause = f"River's estimator cannot learn these rows, whose categories are words ({error})."
            raise InputError(cause, remedy="Encode them in its pipeline, as with OneHotEncoder.") from error
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        answers = (self.estimator.predict_one(row) for row in self._rows(X))
        return np.array([self.classes_[0] if answer is None else int(answer) for answer in answers])

    def _has_probabilities(self) -> bool:
        from river.base import Classifier
        from river.compose import Pipeline

        last = self.estimator
        while isinstance(last, Pipeline):  # which has the method, whatever it ends with
            last = list(last.steps.values())[-1]
        return getattr(type(last), "predict_proba_one", None) not in (None, Classifier.predict_proba_one)

    @available_if(_has_probabilities)
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """The probabilities. Where the classifier has no opinion yet, the classes are equally likely."""
        answers = [self.estimator.predict_proba_one(row) for row in self._rows(X)]
        votes = np.array([[answer.get(label, 0.0) for label in self.classes_.tolist()] for answer in answers])
        votes[votes.sum(axis=1) == 0] = 1
        return votes / votes.sum(axis=1, keepdims=True)

    @property
    def nbytes(self) -> int:
        return len(pickle.dumps(self.estimator))  # much of its state lies in compiled objects

    def _prepare(self, classes: np.ndarray) -> None:
        for part in _parts(self.estimator):
            shares = getattr(part, "desired_dist", None)
            if shares == EQUAL_SHARES:
                part.desired_dist = dict.fromkeys(classes.tolist(), 1 / len(classes))
            elif isinstance(shares, dict) and shares and not shares.keys() >= set(classes.tolist()):
                raise InputError(f"desired_dist must name the classes 0 to {classes.max()}, or be `{EQUAL_SHARES}`.")
        rng = None if self.random_state is None else np.random.default_rng(self.random_state)
        self.estimator = _completed(self.estimator, rng, [self._name(at) for at in self.categorical_features or ()])

    def _name(self, position: int) -> int | str:
        return self.columns_.names[position] if self.columns_ else position

    def _rows(self, X: np.ndarray) -> list[dict[Any, Any]]:
        """The rows as River's dicts, in which a gap is left out and a category is text."""
        names, rows = self.columns_.names if self.columns_ else range(X.shape[1]), X.tolist()
        for at in self.categorical_features or ():
            if isinstance(self.columns_, RawVectorizer):
                words = self.columns_.words(X[:, at], at)
            else:
                words = [str(row[at]) if row[at] == row[at] else None for row in rows]
            for row, word in zip(rows, words, strict=True):
                row[at] = word or np.nan
        return [{name: value for name, value in zip(names, row, strict=True) if value == value} for row in rows]


def _is_river(part: Any) -> bool:
    return hasattr(part, "clone") and hasattr(part, "_get_params")


def _parts(estimator: Any) -> Iterator[Any]:
    """The estimator and those that it wraps. Of an ensemble's members, the first stands for all."""
    yield estimator
    for value in getattr(estimator, "__dict__", {}).values():
        members = value[:1] if isinstance(value, list) else value.values() if isinstance(value, dict) else [value]
        for member in filter(_is_river, members):
            yield from _parts(member)


def _handles_columns(part: Any) -> bool:
    """Whether it selects, encodes or fills columns itself, or is the user's own. River's other parts need numbers."""
    library, package, *_ = f"{type(part).__module__}.".split(".")
    name = type(part).__name__
    if library != "river" or package == "feature_extraction" or name.endswith(("Encoder", "Imputer", "Hasher")):
        return True
    return package == "compose" and name != "Pipeline"


def _completed(part: Any, rng: np.random.Generator | None, categorical: list[Any]) -> Any:
    """Give each nested estimator a seed, which it would else draw from the system, and each tree its categories."""
    if not _is_river(part):
        return part
    if rng and getattr(part, "seed", 0) is None:
        part = part.clone({"seed": int(rng.integers(2**31))})
    if categorical and getattr(part, "nominal_attributes", categorical) != categorical:
        part = part.clone({"nominal_attributes": categorical})
    for name, value in list(getattr(part, "__dict__", {}).items()):
        if isinstance(value, dict | list):
            for key in list(value) if isinstance(value, dict) else range(len(value)):
                value[key] = _completed(value[key], rng, categorical)
        else:
            vars(part)[name] = _completed(value, rng, categorical)
    return part
