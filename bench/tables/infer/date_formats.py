"""Whether a column holds dates, and in which format. Where its cells do not settle that, the user is asked."""

import re
from collections.abc import Collection

import pandas as pd

from bench.core.errors import InputError, Setting
from bench.tables.dates import DAY_FIRST, ISO, MONTH, MONTH_FIRST, UNAMBIGUOUS, day_and_clock, day_in_format
from bench.tables.infer.profile import Profile

DAY, YEAR, CENTURY = r"\d\d?(st|nd|rd|th|\.)?", r"(\d\d){1,2}", "(19|20)"
NAME = rf"{MONTH}\.?"
NAMED = rf"([a-z]+,? )?({DAY}[ /-]?{NAME}[ ,/-]*{YEAR}|{NAME}[ /-]{DAY}[ ,/-]+{YEAR}|\d{{4}}[ /-]{NAME}[ /-]{DAY})"
NUMBERED = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]{YEAR}|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d"
MONTH_AND_YEAR = rf"\d{{4}}-\d\d|({NAME}[ ,/-]+|(0?[1-9]|1[0-2])[-/]){CENTURY}\d\d"
DATE = (  # 1.2.23 is more often a version
    rf"(?i)^(({MONTH_AND_YEAR})$|\d{{8}}T\d|[a-z]{{3}} {NAME} +\d\d? \d\d:|"
    rf"({NUMBERED}|{NAMED})($| UTC$|[T ,:]+(at )?\d\d?(:| ?[ap]m)))"
)
FEW_MONTHS = 4  # in so few, all dates of one spelling may fall before the 13th by chance
SHORT_MONTH = rf"(?i)^{NAME}[ '-]+\d\d$"  # Excel's Jan-24
YEAR_LAST = re.compile(r"\d\d?([-/.])\d\d?[-/.](\d\d){1,2}")
# Dates that look like numbers, but do not sort as such. Where there are two formats, the day comes first in the first.
NUMBER_LIKE = {
    rf"^\d\d?[.,]{CENTURY}\d\d?$": ["%m.%Y"],
    rf"^\d\d?{CENTURY}\d\d$": ["%m%Y"],
    rf"^\d{{3,4}}{CENTURY}\d\d$": ["%d%m%Y", "%m%d%Y"],
    rf"^\d{{3,4}}{CENTURY}\d{{6}}$": ["%d%m%Y%H%M", "%m%d%Y%H%M"],
    rf"^\d{{3,4}}{CENTURY}\d{{8}}$": ["%d%m%Y%H%M%S", "%m%d%Y%H%M%S"],
}


def date_format(column: Profile, day_first: bool | None) -> str | None:
    """The format of a column of dates. None if it holds something else."""
    if column.mostly(SHORT_MONTH):
        months, numbers = ({text[part] for text in column.counts} for part in (slice(3), slice(-2, None)))
        return "%b-%y" if len(numbers) < len(months) else None  # days would be more varied than the months
    return _format_of_days(column, day_first) if column.mostly(DATE) else None


def time_format(column: Profile, day_first: bool | None) -> str | None:
    """The format of a column that is known to hold times. None if they are numbers."""
    for pattern, formats in NUMBER_LIKE.items():
        if column.matching(pattern).all() and any(
            _reads(column.counts, form) == len(column.counts) for form in formats
        ):
            return _order(column, list(column.counts), formats, day_first) or formats[0]
    _check_sorts_as_numbers(column)
    return (
        _format_of_days(column, day_first)
        if column.mostly(r"^\d\d?\.\d\d?\.\d\d\b")
        else date_format(column, day_first)
    )


def usual_format(day_first: bool | None) -> str:
    """The format for dates that are written year first. It also says how to read later rows that are not."""
    return ISO if day_first is None else DAY_FIRST if day_first else MONTH_FIRST


def _format_of_days(column: Profile, day_first: bool | None) -> str:
    days = sorted({day_and_clock(text)[0] for text in column.counts})
    if not (ordered := [day for day in days if YEAR_LAST.fullmatch(day)]):
        usual = max(UNAMBIGUOUS, key=lambda form: _reads(days, form))
        return usual_format(day_first) if usual == UNAMBIGUOUS[0] else usual
    if (order := _order(column, ordered, [DAY_FIRST, MONTH_FIRST], day_first)) is None:
        return ISO  # each can be read in one way only, so later rows are free to settle it
    _check_not_half_swapped(column, days, ordered, order)
    if day_first is None and all(re.search(r"\D\d\d$", day) for day in ordered):
        _check_year_is_last(column, ordered, order)
    return order.replace("/", re.split(r"\d+", ordered[0])[1])


def _reads(days: Collection[str], form: str) -> int:
    return sum(day_in_format(day, form) is not None for day in days)


def _order(column: Profile, days: list[str], formats: list[str], day_first: bool | None) -> str | None:
    """The format that reads more of the days. None if both read them alike."""
    first, second = formats[0], formats[-1]
    if day_first is not None:
        return first if day_first else second
    if _reads(days, first) != _reads(days, second):
        return max(formats, key=lambda form: _reads(days, form))
    for day in (day for day in days if day_in_format(day, first) != day_in_format(day, second)):
        raise InputError(
            f"in {day!r}, the day or the month may come first.",
            Setting("If the day does", "day_first", True),
            Setting("If the month does", "day_first", False),
            place=_place(column, day),
        )
    return None


def _times(days: list[str], form: str) -> pd.Series:
    return pd.to_datetime(pd.Series([day_in_format(day, form) for day in days], dtype="Int64").dropna(), unit="us")


def _check_not_half_swapped(column: Profile, days: list[str], ordered: list[str], order: str) -> None:
    """Excel in another locale swaps day and month wherever that gives a date, and leaves the other cells as text."""
    if len(days) == len(ordered):
        return
    converted, left = _times(days, UNAMBIGUOUS[0]), _times(ordered, order)
    splits_at_the_twelfth = converted.dt.day.max() <= 12 < left.dt.day.min()
    is_no_accident = converted.dt.month.nunique() > FEW_MONTHS
    if splits_at_the_twelfth and is_no_accident:
        raise InputError(
            "only the days after the 12th are written like this, so a spreadsheet may have swapped day and month in "
            "the other rows.",
            place=_place(column, ordered[0]),
            remedy="Import the column there again, as text.",
        )


def _check_year_is_last(column: Profile, days: list[str], order: str) -> None:
    """Ask if a two-digit year may come first, as it does if the days then lie closer together."""
    usual, other = _times(days, order), _times([f"20{day}" for day in days], UNAMBIGUOUS[0])
    if len(other) == len(days) and other.max() - other.min() < usual.max() - usual.min():
        raise InputError(
            f"in {days[0]!r}, the year may come first.",
            Setting("If it comes last", "day_first", order == DAY_FIRST),
            place=_place(column, days[0]),
            remedy="If it does, write it with four digits.",
        )


def _check_sorts_as_numbers(column: Profile) -> None:
    """Ask about times that may be dates. As numbers, 02.24 would come before 11.23, and 2023.10 before 2023.9."""
    texts, form = list(column.counts), None
    if column.matching(rf"^[0-5]?\d[.,]{CENTURY}?\d\d$").all():
        first, last = ({int(re.split("[.,]", text)[part]) for text in texts} for part in (0, 1))
        is_counted = len(last) == max(last) - min(last) + 1 and min(last) > 0  # true fractions are spread out
        form = "%m.%y" if is_counted and 1 < len(last) < len(first) else None
    elif column.matching(rf"^{CENTURY}\d\d[.,](\d|[1-4]\d|5[0-3])$").all():
        form = "%Y.%m" if len(set(map(len, texts))) > 1 else None
    elif column.matching(r"^\d{5,6}$").all():
        may_end_in_years = len({text[-2:] for text in texts}) < len({text[:-4] for text in texts})
        forms = ("%d%m%y", "%m%d%y") if may_end_in_years else ()
        form = next((form for form in forms if _reads(texts, form) == len(texts)), None)
    if form:
        raise InputError(
            f"{texts[0]} may be a number, or a date that does not sort as one.",
            Setting(
                f"If it is a date, give its format. For one like {pd.Timestamp(2024, 1, 31):{form}}",
                "time_format",
                form,
            ),
            Setting("If it is a number", "time_format", "number"),
            place=column.place_of(texts[0]),
        )


def _place(column: Profile, day: str) -> str:
    return column.place_of(next(text for text in column.counts if day in (text, day_and_clock(text)[0])))
