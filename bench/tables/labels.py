"""The one rule for class names: which labels name the same class, and which have not arrived."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

import numpy as np
import pandas as pd

from bench.core.codec import Storable
from bench.core.errors import InputError, Setting
from bench.tables.cells import categorical_from
from bench.tables.values import GAPS, as_number, folded

KNOWN_SPELLINGS = {"yes": "yes", "no": "no", "true": "1", "false": "0"}  # in any letter case
WHOLE = re.compile(r"^(-?\d+)(\.0+|,0)$")  # pandas saves whole numbers so, once one is missing
LabelCase = Literal["ask", "exact", "any"]


@dataclass(frozen=True)
class LabelRule(Storable):
    """Names are compared exactly, but for Yes and yes, and for 1, 1.0 and True."""

    case: LabelCase = "ask"  # for other names that differ only in their letter case
    keep: tuple[str, ...] = ()  # each is a class of its own, whatever it looks like
    pending: tuple[str, ...] = ()  # these mean that the label has not arrived, as an empty cell and NULL do

    def key(self, label: str) -> str:
        """Equal for the spellings of one class, and empty for a label that has not arrived."""
        if label in self.keep:
            return f"={label}"
        if label.lower() in GAPS or label in self.pending:
            return ""
        if known := KNOWN_SPELLINGS.get(label.lower()):
            return known
        return WHOLE.sub(r"\1", folded(label) or label if self.case == "any" else label)

    def names(self, counts: Mapping[str, int]) -> dict[str, str]:
        """For each label, the name of its class, which is its commonest spelling."""
        usual: dict[str, str] = {"": ""}
        for label in sorted(counts, key=lambda label: (-counts[label], label)):
            usual.setdefault(self.key(label), label if label in self.keep else WHOLE.sub(r"\1", label))
        return {label: usual[self.key(label)] for label in counts}

    def read(self, labels: pd.Categorical) -> pd.Categorical:
        """The labels by the names of their classes. Those that have not arrived are missing."""
        counts = np.bincount(labels.codes + 1, minlength=len(labels.categories) + 1)[1:]
        names = self.names(dict(zip(labels.categories, counts.tolist(), strict=True)))
        return categorical_from(labels.codes, list(names.values()))

    def check(self, labels: Iterable[str], place: str) -> None:
        """Ask where these labels can be read in two ways."""
        labels = in_order(labels)
        classes = [label for label in labels if self.key(label)]
        if "NA" in labels and "NA" not in (*classes, *self.pending) and classes and all(map(_is_initials, classes)):
            raise InputError(
                f"the label 'NA' may be a class, as {classes[0]!r} is, or may mean that the label is not known.",
                Setting("If it is a class", "keep", ["NA"]),
                Setting("If not", "pending", ["NA"]),
                place=place,
            )
        spellings: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for label in (label for label in classes if label not in self.keep and self.case == "ask"):
            spellings[folded(label)].setdefault(self.key(label), label)
        for first, second, *_ in (alike.values() for alike in spellings.values() if len(alike) > 1):
            raise InputError(
                f"the labels {first!r} and {second!r} may be one class or two.",
                Setting("If they are one", "label_case", "any"),
                Setting("If they are two", "label_case", "exact"),
                place=place,
            )


def _is_initials(label: str) -> bool:
    """Whether the label is an abbreviation in capitals, as NA is for North America."""
    return label.isalpha() and label.isupper() and 2 <= len(label) <= 5 and label.lower() not in KNOWN_SPELLINGS


def likeness(label: str) -> str | Decimal:
    """A key that is equal for names that differ only in letter case, or in how a number is spelled."""
    digits = label.replace(",", ".")
    return folded(label) if as_number(digits) is None else Decimal(digits)


def in_order(labels: Iterable[str]) -> list[str]:
    """The distinct labels: numbers by value, so that 10 follows 9, and then text."""
    return sorted(set(labels), key=lambda label: (math.inf if as_number(label) is None else Decimal(label), label))
