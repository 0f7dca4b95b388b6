"""What a cell means as a time. A format, such as %d/%m/%Y, says how the day is written, and any clock may follow it."""

import contextlib
import datetime as dt
import functools
import re
from typing import Any

import numpy as np
import pandas as pd

from bench.tables.values import NO_VALUE, text_of

ISO, DAY_FIRST, MONTH_FIRST = "ISO 8601", "%d/%m/%Y", "%m/%d/%Y"
UNAMBIGUOUS = ["%Y-%m-%d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%Y-%m", "%m/%Y", "%b %Y"]
NO_TIME = np.iinfo(np.int64).min  # which NumPy takes for NaT
EPOCH, MICROSECOND = dt.datetime(1970, 1, 1), dt.timedelta(microseconds=1)
ISO_START = re.compile(r"\d{4}-\d\d-\d\d|\d{8}T")
CLOCK = re.compile(
    r"(?:T|:|,?\s+(?:at )?)(?P<hour>[01]?\d|2[0-3])(?=:\d\d(?!\d)|\s?[ap]\.?m)(?::(?P<minute>[0-5]\d))?"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?(?:\s?(?P<half>[ap])\.?m\.?)?(?:\s?(?:Z|UTC|GMT))?"
    r"(?:\s?(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?",
    re.IGNORECASE,
)
HOUR = re.compile("%[HI]")  # in a format
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
FILLER = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)|utc$|gmt$")


def microseconds_of(cell: Any, form: str = ISO) -> int:
    """The cell's time in microseconds since 1970, or NO_TIME for a gap. A time without a zone is in UTC.

    >>> np.datetime64(microseconds_of("1/2/24 6:00 PM", DAY_FIRST), "us").item().isoformat()
    '2024-02-01T18:00:00'
    """
    if isinstance(cell, dt.datetime) and cell is not pd.NaT:
        return _since_1970(cell)
    if (text := text_of(cell)).lower() in NO_VALUE:
        return NO_TIME
    if ISO_START.match(text) and not form.startswith("%Y-%d"):
        with contextlib.suppress(ValueError):
            return _since_1970(dt.datetime.fromisoformat(text))
    if hour := HOUR.search(form):
        with contextlib.suppress(ValueError, re.error):
            return _since_1970(dt.datetime.strptime(text, form))
    day, clock = day_and_clock(text)
    if (start := _day(day, form[: hour.start()] if hour else form)) is None:
        raise ValueError(f"cannot read {text[:40]!r} as a date in the format {form!r}")
    return start + clock


def day_and_clock(text: str) -> tuple[str, int]:
    """The text without its clock, and the microseconds since that day began in UTC."""
    if not (found := CLOCK.search(text)):
        return text, 0
    hour = int(found["hour"])
    if found["half"] and hour <= 12:
        hour = hour % 12 + 12 * (found["half"].lower() == "p")
    zone = (60 * int(found["zone_hour"] or 0) + int(found["zone_minute"] or 0)) * (-1 if found["sign"] == "-" else 1)
    seconds = 60 * (60 * hour + int(found["minute"] or 0) - zone) + float((found["second"] or "0").replace(",", "."))
    return f"{text[: found.start()]} {text[found.end() :]}".strip(), round(1e6 * seconds)


@functools.lru_cache(maxsize=1 << 16)
def _day(text: str, form: str) -> int | None:
    """The start of the day, in microseconds. A date that has only one reading is accepted in any format."""
    for pattern in (form, "%m/%Y") if re.fullmatch(r"\d+\.\d+", text) else (form, *UNAMBIGUOUS):  # 1234.5 is no month
        if (day := day_in_format(text, pattern)) is not None:
            return day
    if "%d" in form and "%m" in form:
        return None
    readings = {day_in_format(text, order) for order in (DAY_FIRST, MONTH_FIRST)} - {None}
    return readings.pop() if len(readings) == 1 else None


@functools.lru_cache(maxsize=1 << 16)
def day_in_format(text: str, form: str) -> int | None:
    """The start of the day in this format, or None. Separators are free, and a last year has two digits or four."""
    words = re.findall(r"[a-z]+|\d+", re.sub(MONTH, r"\1", FILLER.sub("", text.lower())))
    parts = re.findall(r"(?:%[a-zA-Z])+", form.replace("%B", "%b"))
    if len(parts) == 3 and len(words) == 1 and len(words[0]) in (7, 8):
        parts = ["".join(parts)]
    if len(words) != len(parts) or not parts:
        return None
    if len(parts) == 1:  # a number has lost its leading zero
        words[0] = words[0].zfill(len(EPOCH.strftime(parts[0])))
    elif len(parts) == 3 and parts[2].lower() == "%y":
        parts[2] = "%y" if len(words[2]) == 2 else "%Y"
    elif parts == ["%m", "%Y"] and len(words[1]) == 3:  # as a number, 11.2020 has lost its last digit
        words[1] += "0"
    try:
        return _since_1970(dt.datetime.strptime(" ".join(words), " ".join(parts)))
    except (ValueError, re.error):
        return None


def _since_1970(time: dt.datetime) -> int:
    time = time.to_pydatetime(warn=False) if isinstance(time, pd.Timestamp) else time
    return (time.replace(tzinfo=None) - EPOCH - (time.utcoffset() or dt.timedelta())) // MICROSECOND


def seconds(times: np.ndarray) -> np.ndarray:
    """The times in seconds since 1970, with NaN for a gap. Times that are numbers stay as they are."""
    return (times - np.datetime64(0, "s")) / np.timedelta64(1, "s") if times.dtype.kind == "M" else times * 1.0
