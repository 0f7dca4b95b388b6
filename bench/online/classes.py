"""A predictor's classes: their names as the user wrote them, and the positions that its estimator sees."""

import datetime
import uuid
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bench.core.codec import Storable
from bench.core.errors import InputError
from bench.core.limits import check_classes
from bench.metrics.log import UNKNOWN
from bench.tables.labels import LabelRule, in_order, likeness
from bench.tables.values import as_number, folded, text_of

# The types of label that a saved file holds as text, and how each is made again.
FROM_TEXT: dict[type, Callable[[str], Any]] = {kind: kind for kind in (Decimal, Fraction, uuid.UUID)}
FROM_TEXT |= {kind: kind for kind in (pd.Timestamp, pd.Timedelta)}
FROM_TEXT |= {kind: kind.fromisoformat for kind in (datetime.date, datetime.datetime, datetime.time)}
FROM_TEXT |= {bytes: str.encode}


class Classes(Storable):
    def __init__(self, names: Iterable[Any] = (), rule: LabelRule | None = None) -> None:
        """A name that is given in advance is a class of its own, even if it looks like a gap or like another."""
        if isinstance(names, str) or not isinstance(names, Iterable):
            raise InputError(f"classes={names!r} is no list. Give their names, as in ['ok', 'fraud'].")
        self.names, rule = list(map(_plain, names)), rule or LabelRule()
        texts = list(map(text_of, self.names))
        if len(set(texts)) < len(texts):
            raise InputError("A class is listed twice. List each once.")
        alike = Counter(folded(rule.key(text)) for text in texts)
        odd = [text for text in texts if text and (not rule.key(text) or alike[folded(rule.key(text))] > 1)]
        self.rule = replace(rule, keep=tuple(dict.fromkeys([*rule.keep, *odd])))
        self._positions = {self.rule.key(text): position for position, text in enumerate(texts)}

    def __len__(self) -> int:
        return len(self.names)

    def __getstate__(self) -> dict[str, Any]:
        return {"names": list(map(_packed, self.names)), "rule": self.rule}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Classes.__init__(self, map(_unpacked, state["names"]), state["rule"])

    def have_arrived(self, labels: np.ndarray) -> np.ndarray:
        """Whether each label is present."""
        codes, distinct = _factorized(labels)
        return np.array([*(bool(self.rule.key(text_of(label))) for label in distinct), False])[codes]

    def with_those_of(self, labels: Any) -> tuple["Classes", np.ndarray]:
        """These classes and any new ones, and each label's position among them. One that has not arrived is UNKNOWN."""
        codes, distinct = _factorized(as_labels(labels))
        classes = self
        if new := {text_of(label): label for label in distinct if self._position(label) in (None, UNKNOWN)}:
            check_classes("The predictor", len(self) + len(new))
            self.rule.check([*map(text_of, self.names), *new], "")
            classes = self._extended([new[text] for text in in_order(new)])
        return classes, np.array([*map(classes._position, distinct), UNKNOWN], dtype=np.int64)[codes]

    def position_of(self, name: Any) -> int | None:
        """The position of the class of that name, or None."""
        return None if (position := self._position(name)) == UNKNOWN else position

    def names_at(self, positions: np.ndarray) -> np.ndarray:
        if {type(name) for name in self.names} in ({int}, {float}, {bool}):
            return np.array(self.names)[positions]
        return np.fromiter(self.names, dtype=object)[positions]

    def _extended(self, labels: list[Any]) -> "Classes":
        classes = Classes((), self.rule)  # so that a new class is not taken for one that was named in advance
        classes.names, classes._positions = list(self.names), dict(self._positions)
        for label in labels:
            if classes._position(label) is None:  # else it is pending, or another spelling of a new class
                self._check_kind(label)
                classes._positions[self.rule.key(text_of(label))] = len(classes)
                classes.names.append(_plain(label))
        return classes

    def _position(self, label: Any) -> int | None:
        text = text_of(label)
        if not (key := self.rule.key(text)):
            return UNKNOWN
        if key in self._positions or isinstance(label, str):
            return self._positions.get(key)
        # pandas has made the number 7 of a file's 007.
        return next((at for at, name in enumerate(self.names) if likeness(text_of(name)) == likeness(text)), None)

    def _check_kind(self, label: Any) -> None:
        are_words = all(isinstance(name, str) and as_number(self.rule.key(name)) is None for name in self.names)
        if len(self) > 1 and are_words and isinstance(label, Real | np.bool_):
            raise InputError(
                f"The label {label} is no text, but the classes are words such as {self.names[0]!r}. Give their names."
            )


def as_labels(labels: Any) -> np.ndarray:
    are_times = isinstance(labels, np.ndarray) and labels.dtype.kind in "mM"  # NumPy would make numbers of them
    labels = np.array(pd.Index(labels.ravel()) if are_times else labels, dtype=object, ndmin=1)
    if labels.ndim != 1:
        raise InputError(f"The labels have the shape {labels.shape}. Give one for each row.")
    return labels


def _factorized(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    try:
        return pd.factorize(labels)
    except TypeError:
        raise InputError("A label is a list or the like. Give one class for each row.") from None


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label


def _packed(name: Any) -> Any:
    """A class name as plain values. One of an unknown type, such as an enum's member, becomes text."""
    if isinstance(name, int | float | str):
        return name
    if isinstance(name, tuple):
        return ["tuple", *map(_packed, name)]
    if isinstance(name, pd.Interval):
        return ["Interval", _packed(_plain(name.left)), _packed(_plain(name.right)), name.closed]
    if isinstance(name, pd.Period):
        return ["Period", text_of(name), name.freqstr]
    return [type(name).__name__, text_of(name)] if type(name) in FROM_TEXT else text_of(name)


def _unpacked(packed: Any) -> Any:
    if not isinstance(packed, list):
        return packed
    makers: dict[str, Callable[..., Any]] = {kind.__name__: make for kind, make in FROM_TEXT.items()}
    makers |= {"tuple": lambda *parts: parts, "Interval": pd.Interval, "Period": pd.Period}
    return makers[packed[0]](*map(_unpacked, packed[1:]))
