"""A class under two names has a recall of zero, which hides its fall. These checks refuse what looks like that."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bench.auditing.scores import Scores
from bench.core.errors import InputError, Setting
from bench.tables.cells import categorical_from
from bench.tables.labels import LabelRule, in_order, likeness
from bench.tables.values import text_of

VOUCH = "add --allow-unmatched (in Python, allow_unmatched=True)"
WRITTEN_BY_PROGRAMS = {"NULL", "\\N", "nan", "NaN", "<NA>"}  # a log may well have these as both label and prediction


class Spelling:
    """Names each class as the labels do, wherever it is spelled otherwise.

    A word such as NA is a class if it is `declared`, or is both a label and a prediction.
    """

    def __init__(
        self, labels: pd.Categorical, said: Iterable[pd.Categorical], declared: Iterable[Any], any_case: bool = False
    ) -> None:
        predicted = [name for column in said for name in column.categories]
        vouched = {*map(text_of, declared), *set(predicted).intersection(labels.categories) - WRITTEN_BY_PROGRAMS}
        keep = tuple(name for name in vouched if name and not LabelRule().key(name))
        self._rule = LabelRule("any" if any_case else "exact", keep)
        self._names: dict[str, str] = {}
        counts = np.bincount(labels.codes + 1, minlength=len(labels.categories) + 1)[1:]
        for spellings in (Counter(predicted), dict(zip(labels.categories, counts.tolist(), strict=True))):
            self._names |= {self._rule.key(text): name for text, name in self._rule.names(spellings).items()}
        alike = Counter(map(likeness, self._names.values()))
        self._by_likeness = {likeness(name): name for name in self._names.values() if alike[likeness(name)] == 1}

    def name(self, given: Any) -> str:
        text = text_of(given)
        return self._names.get(self._rule.key(text)) or text

    def header(self, text: str) -> str:
        """The class that a column of scores is named after. Some databases write P_CAT for p_cat."""
        return self._names.get(self._rule.key(text)) or self._by_likeness.get(likeness(text)) or text

    def column(self, column: pd.Categorical) -> pd.Categorical:
        return categorical_from(
            column.codes, [self.name(text) if self._rule.key(text) else "" for text in column.categories]
        )

    def names(self, given: Sequence[Any] | str) -> list[str]:
        return list(map(self.name, [given] if isinstance(given, str) else given))

    def scores(self, scores: Scores) -> Scores:
        return Scores(scores.values, self.names(scores.classes))


def named_by_headers(labels: pd.Categorical, headers: Sequence[str]) -> list[str]:
    """The labels such as NA that have a column of scores."""
    odd = [name for name in labels.categories if not LabelRule().key(name)]
    return [name for name in odd if any(header.rpartition("_")[2] == name for header in headers)]


def check_names(
    labels: set[str], old: set[str], new: set[str], new_classes: Collection[str], allow_unmatched: bool
) -> list[str]:
    """Refuse class names that do not match. Returns notes on what is odd but may be right."""
    check_lookalikes(labels, old, new, allow_unmatched)
    for name in new_classes:
        if name in old or name not in labels | new:
            reason = "the old model predicts it" if name in old else "it is neither a label nor a new prediction"
            raise InputError(f"{name!r} is declared a new class, but {reason}. Check --new-class (new_classes).")
    for which, known, predicted in (("old", labels - set(new_classes), old), ("new", labels, new)):
        if predicted and labels.isdisjoint(predicted):
            raise InputError(
                f"No {which} prediction is a label: {min(predicted)!r} against {min(labels)!r}. Use the same names."
            )
        unlabelled = predicted - labels - set(new_classes)
        if known - predicted and unlabelled and not allow_unmatched:
            declare = "If the update adds that class, say so with --new-class (new_classes). " if which == "old" else ""
            raise InputError(
                f"The {which} model never predicts {min(known - predicted)!r}, but predicts {min(unlabelled)!r}, which "
                f"is no label. Use the same names and numbering. {declare}If they are right, {VOUCH}."
            )
    strays = (labels ^ (old | new)) - set(new_classes)
    note = "{!r} occurs only among the labels or only among the predictions. Check its spelling."
    return [note.format(min(strays)[:100])] if strays else []


def check_lookalikes(labels: set[str], old: set[str], new: set[str], allow_unmatched: bool) -> None:
    """Refuse names such as q and Q, unless the labels and a model both use the two."""
    spellings = defaultdict(set)
    for name in labels | old | new:
        spellings[likeness(name)].add(name)
    for alike in sorted(in_order(names) for names in spellings.values() if len(names) > 1):
        in_labels, in_a_model = labels.issuperset(alike), old.issuperset(alike) or new.issuperset(alike)
        if not (in_labels and in_a_model) and not (allow_unmatched and (in_labels or in_a_model)):
            remedy = f"If they are two, {VOUCH}." if in_labels or in_a_model else "If they are two, rename one."
            in_case = [Setting("If they are one", "label_case", "any")] if isinstance(likeness(alike[0]), str) else []
            cause = f"{alike[0]!r} and {alike[1]!r} look like one class."
            raise InputError(cause, *in_case, remedy=f"Spell it one way. {remedy}")
