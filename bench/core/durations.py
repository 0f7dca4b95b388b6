"""Durations, as users write them in a setting."""

import functools
import re

from bench.core.errors import InputError


@functools.cache
def seconds(text: str, key: str) -> float:
    """A duration such as 24h in seconds. `key` names the setting in an error message.

    >>> seconds("1d 30min", "every")
    88200.0
    """
    import pandas as pd

    remedy = f"{key}={text} is neither a number of rows nor a duration. Write it as 500, 30min, 24h or 7d."
    if not re.fullmatch(r"(\d+(\.\d+)? ?[a-zA-Z]+ ?)+", text) or re.search(r"\d ?(m|M)\b", text):  # minutes, or months?
        raise InputError(remedy)
    try:
        length = pd.Timedelta(re.sub(r"(?<![a-z])[dw]\b", lambda unit: unit[0].upper(), text.lower())).total_seconds()
    except ValueError:
        raise InputError(remedy) from None
    return length
