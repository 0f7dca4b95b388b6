"""Whether a column holds numbers, timestamps, categories or free text, and in which format."""

import functools
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.errors import InputError, Setting
from bench.tables import dates, values
from bench.tables.cells import in_arrow
from bench.tables.column import Column
from bench.tables.infer.date_formats import date_format, time_format, usual_format
from bench.tables.infer.decimal_marks import DecimalMarks
from bench.tables.infer.ids import is_named_as_id
from bench.tables.infer.keys import Keys
from bench.tables.infer.profile import Profile

FEW_CATEGORIES = 20
AMOUNT = r"^[<>≤≥~=('+−-]*\s?\p{Sc}?\s?[+−-]?[.,]?\d[\d.,'’_\p{Zs}]*([eE][+-]?\d+)?[%\p{Sc})-]?"
MEASURE = AMOUNT + r"\s?[\p{L}°/²³]{0,7}$"  # a few of these are categories, such as 1st and 4G
MOST_UNITS = 8  # in one column of measures. Ids such as 9436-CCWCQ end in many ways.
PHRASE_WORDS, SENTENCE_WORDS, MOST_SENTENCES = 3, 5, 100
PERCENT = {values.POINT: values.PERCENT, values.COMMA: values.COMMA_PERCENT}


class MixedKinds(InputError):
    """Most of a column's cells are numbers or dates, but not all."""


def feature(profile: Profile, keys: Keys, marks: DecimalMarks) -> Column:
    cells, index, name = profile.cells, profile.index, profile.name
    stored = getattr(cells.columns[index], "type", pa.null())
    if "binary" in str(stored) or pa.types.is_map(stored):
        cause = f"{cells.source}, column {name!r} holds values of the type {str(stored)[:60]}."
        raise InputError(cause, Setting("To leave it out", "ignore", [name]), remedy="Save it as text or numbers.")
    if cells.holds_lists(index):
        return _checked(profile, lists(profile))
    if cells.plain_timestamps(index, dates.ISO) is not None:
        return Column(name, kind="timestamp", format=usual_format(keys.day_first), why="dates")
    if column := numbers(profile, marks):
        return _perhaps_codes(profile, column)
    if form := date_format(profile, keys.day_first):
        return _checked(profile, Column(name, kind="timestamp", format=form, why="dates"))
    if _are_amounts(profile) and not is_named_as_id(name):  # ids such as 536365 and C536379
        return _checked(profile, Column(name, format=marks.of(profile), why="numbers"))
    words = np.mean([text.count(" ") + 1 for text in profile.counts])
    are_sentences = words >= SENTENCE_WORDS and len(profile.counts) > MOST_SENTENCES
    if are_sentences or (words >= PHRASE_WORDS and profile.is_mostly_unique):
        return Column(name, kind="text", why="phrases that seldom repeat")
    return categories(profile, "neither numbers nor dates")


def lists(profile: Profile) -> Column:
    cells = in_arrow(profile.cells.columns[profile.index])
    width = None if isinstance(cells, list) else pc.max(pc.list_value_length(cells)).as_py()
    return Column(profile.name, format=values.LIST, width=width or 1, why="each cell holds a list")


def is_empty(profile: Profile) -> bool:
    """Whether all cells are gaps. The first rows usually settle that."""
    cells, index = profile.cells, profile.index
    first = replace(cells, names=[profile.name], columns=[cells.columns[index][:20]], rows=cells.rows[:20])
    return not (cells.holds_lists(index) or Profile(first, 0).counts or profile.counts)


def numbers(profile: Profile, marks: DecimalMarks) -> Column | None:
    """The column as one of numbers. None unless every cell is a number or a gap."""
    cells, mark = profile.cells, marks.of(profile)
    if cells.plain_numbers(profile.index, mark) is not None:
        return Column(profile.name, format=mark, why="numbers")
    if pa.types.is_duration(getattr(cells.columns[profile.index], "type", pa.null())):
        return Column(profile.name, format=mark, why="durations, in seconds")
    for form in (mark, PERCENT[mark], values.CLOCK):
        if profile.fits(functools.partial(values.number_of, form=form)):
            return Column(profile.name, format=form, why="numbers")
    return None


def may_be_codes(distinct: int, cells: int) -> bool:
    """Whether whole numbers repeat enough to be codes. With two values, a category would add nothing."""
    return 2 < distinct <= cells / 2


def _perhaps_codes(profile: Profile, column: Column) -> Column:
    found = column.read(profile.cells, profile.index, "number")
    found = found[np.isfinite(found)]
    if column.format in PERCENT and not (found % 1).any() and may_be_codes(len(pd.unique(found)), len(found)):
        return replace(column, also_category=True, why="whole numbers that repeat, so they may be codes")
    return column


def categories(profile: Profile, why: str) -> Column:
    """The column as categories. It gets a lenient format only if that merges none of its texts."""
    texts = profile.cells.texts(profile.index)
    words = {word for word in map(values.category_of, texts.categories) if word.lower() not in ("", "none")}
    are_numbers, lower = {values.as_number(word) is not None for word in words}, set(map(str.lower, words))
    if are_numbers == {True}:
        form = values.CODES
    elif lower <= values.TRUTH.keys() and (len(lower) > 1 or lower & values.TRUTH_IN_FULL.keys()):
        form = values.YES_NO
    else:
        form = values.WORDS if are_numbers == {False} else values.EXACT
    exact = {values.category_of(text) for text in profile.written.unique().to_pylist()}
    exact = {word for word in exact if form != values.YES_NO or word.lower() not in values.TRUTH_IN_FULL}
    exact |= {""} if texts.isna().any() else set()
    is_lossless = len({values.category_of(word, form) for word in exact}) == len(exact)
    return Column(profile.name, kind="category", format=form if is_lossless else values.EXACT, why=why)


def time(profile: Profile, keys: Keys, marks: DecimalMarks) -> Column:
    cells, index, column = profile.cells, profile.index, Column(profile.name, kind="timestamp")
    if keys.time_format not in (None, "number"):
        return replace(column, format=keys.time_format)
    if keys.time_format is None and cells.plain_timestamps(index, dates.ISO) is not None:
        return replace(column, format=usual_format(keys.day_first))
    is_counter = (whole := cells.whole_numbers(index)) is not None and whole.min() < 10_000  # no date has so few digits
    if keys.time_format is None and not is_counter and (form := time_format(profile, keys.day_first)):
        return replace(column, format=form)
    return numbers(profile, marks) or _checked(profile, Column(profile.name, format=marks.of(profile)), is_time=True)


def overruled(column: Column, keys: Keys) -> Column:
    """A saved schema's column, in the format that the keys give."""
    form = column.format_of(column.kind)
    if keys.time_format and column.role in ("time", "label time"):
        is_number = keys.time_format == "number"
        return replace(
            column, kind="number" if is_number else "timestamp", format=None if is_number else keys.time_format
        )
    if keys.day_first is not None and re.fullmatch(rf"{dates.ISO}|%[dm]\W%[dm]\W%[Yy]", form):
        return replace(column, format=usual_format(keys.day_first))
    if keys.decimal and form in (*PERCENT, *PERCENT.values()):
        mark = values.COMMA if keys.decimal == "comma" else values.POINT
        return replace(column, format=mark if form in PERCENT else PERCENT[mark])
    return column


def _are_amounts(profile: Profile) -> bool:
    """Whether the cells are mostly numbers, perhaps with a unit or with thousands marks."""
    if profile.mostly(r"^\d+(\.\d+){2,}$") and not profile.mostly(r"^\d{1,3}(\.\d{3})+$"):
        return False  # network addresses and versions
    if profile.mostly(AMOUNT + "$"):
        return True
    if len(profile.counts) <= FEW_CATEGORIES or not profile.mostly(MEASURE):
        return False
    units = pc.replace_substring_regex(pa.array(profile.counts).filter(profile.matching(MEASURE)), AMOUNT, "").unique()
    return len(units) <= MOST_UNITS and not profile.mostly(r"\d-\p{L}+$")


def _checked(profile: Profile, column: Column, is_time: bool = False) -> Column:
    """The column, once every cell has been read by it."""
    try:
        column.read(profile.cells, profile.index, column.kind)
    except InputError as error:
        if is_time:
            setting = Setting("If these are dates", "time_format", "FORMAT")
            remedy = "A time is a number, or a date such as 2024-01-31 18:00."
            raise InputError(error.cause, setting, place=error.place, remedy=remedy) from None
        ignore = Setting("If it is no feature", "ignore", [column.name])
        if column.format == values.LIST:
            remedy = "A list holds numbers, as many in each cell. Join any other into one text."
            raise InputError(error.cause, ignore, place=error.place, remedy=remedy) from None
        units = " If it is a number, remove units and thousands marks." if column.format in PERCENT else ""
        raise MixedKinds(
            error.cause,
            Setting("If the column holds categories", "categorical", [column.name]),
            ignore,
            place=error.place,
            remedy=error.remedy + units,
        ) from None
    return column
