"""Whether a column writes its fractions with a point or with a comma."""

from functools import cached_property

import pyarrow.compute as pc

from bench.core.errors import InputError, Setting
from bench.tables.infer.profile import Profile
from bench.tables.values import COMMA, POINT

FORMATS = {".": POINT, ",": COMMA}
# A mark is surely decimal unless one to three digits precede it and exactly three follow.
SURE = r"^[+−-]?(\d*[{0}](\d{{1,2}}|\d{{4,}}|\d+[eE][+-]?\d+)|(0|\d{{4,}})?[{0}]\d+)\s?%?$"
MARKED = r"^[+−-]?\d+[{0}]\d+\s?%?$"


class DecimalMarks:
    """A column that does not settle its own mark takes that of the other `columns`."""

    def __init__(self, columns: list[Profile], given: str | None) -> None:
        self._columns, self._given = columns, given

    def of(self, column: Profile) -> str:
        if self._given:
            return COMMA if self._given == "comma" else POINT
        if mark := _sure_mark(column) or self.of_the_table:
            return FORMATS[mark]
        marks = ".," if column.cells.file.separator == "semicolon" else ","  # elsewhere, 1.234 is a fraction
        if (doubt := _first(column, MARKED.format(marks))) is not None and column.mostly(r"^[+−-]?[\d.,]+\s?%?$"):
            raise InputError(
                f"the mark in {doubt!r} may be decimal or may group thousands.",
                Setting("If it is decimal", "decimal", "comma" if "," in doubt else "point"),
                place=column.place_of(doubt),
                remedy="If it groups thousands, remove it.",
            )
        return POINT

    @cached_property
    def of_the_table(self) -> str | None:
        marks = set(map(_sure_mark, self._columns))
        return next((mark for mark in FORMATS if mark in marks), None)


def _sure_mark(column: Profile) -> str | None:
    return next((mark for mark in FORMATS if _first(column, SURE.format(mark)) is not None), None)


def _first(column: Profile, pattern: str) -> str | None:
    for cells in (column.written[:100], column.written):  # most columns show it at once
        marked = cells.filter(pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ",")))
        if len(found := marked.filter(pc.match_substring_regex(marked, pattern))):
            return found[0].as_py().strip()
    return None
