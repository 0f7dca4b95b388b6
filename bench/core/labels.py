"""Labels are text, kept as the user wrote it."""

import math
from collections.abc import Iterable
from decimal import Decimal


def as_number(label: str) -> float | None:
    try:
        return value if math.isfinite(value := float(label)) else None
    except ValueError:
        return None


def _exact(label: str) -> float | None:
    """As as_number, but long integers keep the digits that a float would round away."""
    value = as_number(label)
    return value if value is None or abs(value) < 2**53 else int(Decimal(label))


def in_order(labels: Iterable[str]) -> list[str]:
    """The distinct labels: numbers by value, so that 10 follows 9, and then text."""
    return sorted(set(labels), key=lambda label: (math.inf if (n := _exact(label)) is None else n, label))


def lookalikes(labels: Iterable[str]) -> tuple[str, str] | None:
    """Two labels that differ only in letter case or in how a number is spelled."""
    seen: dict[object, str] = {}
    for label in in_order(labels):
        key = label.casefold() if (number := _exact(label.replace(",", "."))) is None else number
        if seen.setdefault(key, label) != label:
            return seen[key], label
    return None
