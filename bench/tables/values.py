"""What one cell means: the rules for gaps, for numbers and for categories. No rule looks at another cell."""

import datetime
import functools
import math
import re
import unicodedata
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

GAPS = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n", "?"])
NO_VALUE = GAPS | {"none", "-", "–", "—", "."}  # for numbers and dates; among categories, these may mean something
LARGEST = float(np.finfo(np.float32).max)

# The formats of numbers. A percentage is read as a share, and a clock's time as seconds.
POINT, COMMA, PERCENT, COMMA_PERCENT, CLOCK = "decimal point", "decimal comma", "percent", "percent with comma", "clock"
LOOSE, COMMA_LOOSE = "loose", "loose with comma"  # for predictor files of format 1: a clock, yes and no count too
LIST = "list"  # of numbers in each cell, such as an embedding
NUMBER_FORMATS = (POINT, COMMA, PERCENT, COMMA_PERCENT, CLOCK, LOOSE, COMMA_LOOSE, LIST)
PLAIN_FORMATS = (POINT, COMMA, LOOSE, COMMA_LOOSE)  # a cell that is a number already needs no reading
NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?|nan)", re.ASCII | re.IGNORECASE)
CLOCK_TIME = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")

# The formats of categories. Each says which spellings are one, since pandas turns 007 into 7 and None into a gap.
WORDS, CODES, YES_NO, EXACT, ANY_CASE = "words", "numeric codes", "yes or no", "exact", "any case"
CATEGORY_FORMATS = (WORDS, CODES, YES_NO, EXACT, ANY_CASE)
TRUTH_IN_FULL = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
TRUTH = TRUTH_IN_FULL | dict.fromkeys(["y", "t", "1", "1.0"], "yes") | dict.fromkeys(["n", "f", "0", "0.0"], "no")


def text_of(cell: Any) -> str:
    """The cell as a file would hold it. A missing value is empty."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="backslashreplace")
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())  # é has two encodings
    if isinstance(cell, list | dict | np.ndarray):
        raise ValueError("the cell holds a list where one value belongs")
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, pd.Period):
        return str(cell.start_time).removesuffix(" 00:00:00")
    return str(int(cell)) if isinstance(cell, float | np.floating) and cell.is_integer() else str(cell)


def number_of(cell: Any, form: str = POINT) -> float:
    """The cell's number in this format, or NaN for a gap.

    >>> number_of("1,5", COMMA), number_of("12.5 %", PERCENT), number_of("0:30", CLOCK)
    (1.5, 0.125, 1800.0)
    """
    if isinstance(cell, Real | Decimal | np.bool_) and form in PLAIN_FORMATS:
        return float(cell)
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    written = text_of(cell)
    if (text := written.lower().replace("−", "-")) in NO_VALUE:
        return math.nan
    if form in (CLOCK, LOOSE, COMMA_LOOSE) and (clock := CLOCK_TIME.fullmatch(text)):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3] or 0)
    if form in (LOOSE, COMMA_LOOSE) and text in TRUTH_IN_FULL:
        return float(TRUTH[text] == "yes")
    if form in (COMMA, COMMA_PERCENT, COMMA_LOOSE):
        text = text.replace(".", "?").replace(",", ".")  # a point would be a thousands mark
    is_share = form in (PERCENT, COMMA_PERCENT)
    if form == CLOCK or is_share != text.endswith("%") or not NUMBER.fullmatch(text := text.rstrip("% \u00a0\u202f")):
        raise ValueError(f"{written[:40]!r} is not a plain number in the format {form!r}")
    return float(text) / 100 if is_share else float(text)


def as_number(text: str) -> float | None:
    """The value of a name that is a finite number."""
    return float(text) if NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def category_of(cell: Any, form: str = EXACT) -> str:
    """The cell's category in this format, or the empty word for a gap.

    >>> category_of("007", CODES), category_of(True, YES_NO), category_of("AaBb", WORDS), category_of("NULL")
    ('7', 'yes', 'AaBb', '')
    """
    if form == WORDS and isinstance(cell, int | float) and not isinstance(cell, bool) and cell == cell:
        raise ValueError(f"{cell} is a number, but the column's categories are words")
    return _word(text_of(cell), form)


@functools.lru_cache(maxsize=1 << 16)
def _word(text: str, form: str) -> str:
    lower = text.lower()
    if lower in GAPS or (lower == "none" and form not in (EXACT, ANY_CASE)):
        return ""
    if form == YES_NO:
        return TRUTH.get(lower, text)
    if form == CODES and as_number(text) is not None:
        value = Decimal(text)  # a float would round a long code
        return str(int(value)) if value == int(value) else str(float(value))
    if form == ANY_CASE:  # in a code as short as a or A, the case may be the meaning
        return folded(text) if len(text) > 2 else text
    return lower if lower in ("yes", "no") else re.sub(r"^(-?\d+)\.0$", r"\1", text)


def folded(text: str) -> str:
    """The text without its letter case and a closing full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
