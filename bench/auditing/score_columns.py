"""Find a model's scores in a table: a column per class, a list per cell, or a binary model's one score."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from bench.auditing.names import Spelling
from bench.auditing.reading import is_numeric, numbers_in
from bench.auditing.scores import Scores, are_probabilities, as_scores
from bench.core.errors import InputError
from bench.tables.cells import Cells, comparable_name
from bench.tables.infer.kinds import lists
from bench.tables.infer.profile import Profile
from bench.tables.labels import LabelRule
from bench.tables.values import text_of

MARKS = "_:.-= "


def list_scores(table: Cells, index: int, classes: list[str] | None, labels: set[str]) -> Scores:
    """The scores of a column in which each cell holds a list."""
    scores = as_scores(lists(Profile(table, index)).read(table, index, "number"), classes, labels)
    if not classes and (unknown := {label for label in labels if LabelRule().key(label) not in scores.classes}):
        place, remedy = f"{table.source}, column {table.names[index]!r}", "Name them, in order, with --classes."
        raise InputError(f"which score is that of {min(unknown)!r}?", place=place, remedy=remedy)
    return scores


def spread_scores(
    table: Cells,
    free: list[int],
    starts: list[str],
    classes: list[str],
    labels: set[str],
    spelling: Spelling,
    remedy: str,
) -> tuple[Scores, int] | None:
    """The scores in the `free` columns that are named by one prefix and a class, and the first such column.

    The prefix begins with one of `starts`. With `classes`, the columns may also be numbered from 0. `remedy` says
    what to do about a class without scores.
    """
    headers = {index: text_of(table.names[index]) for index in free}
    columns = _with_one_prefix(table, headers, starts, set(classes) or labels, spelling.header)
    if not columns and classes:
        numbered = _with_one_prefix(table, headers, starts, set(map(str, range(len(classes)))), str)
        columns = {name: numbered[str(at)] for at, name in enumerate(classes) if str(at) in numbered}
        if columns and str(len(classes)) in numbered:
            raise InputError(f"{table.source} has more numbered scores than --classes has names. Name each.")
    if not columns:
        return None
    wanted = [name for name in columns if name in (classes or labels)]
    # Other columns with the prefix may be classes without a sample, or no scores at all. Probabilities tell which.
    scores = Scores(numbers_in(table, [columns[name] for name in wanted]), wanted)
    others = [] if classes else [name for name in columns if name not in labels and is_numeric(table, columns[name])]
    if others:
        every = Scores(
            np.hstack([scores.values, numbers_in(table, [columns[name] for name in others])]), wanted + others
        )
        if not are_probabilities(every.values) and not are_probabilities(scores.values):
            raise InputError(
                f"{table.source}: column {table.names[columns[others[0]]]!r} may be the score of a class that no "
                "sample has, or something else. List the model's classes with --classes."
            )
        scores = every if are_probabilities(every.values) else scores
    if (absent := (set(classes) or labels) - set(wanted)) and (classes or not are_probabilities(scores.values)):
        raise InputError(
            f"{table.source} has scores such as {table.names[columns[wanted[0]]]!r}, but none for {min(absent)!r}. "
            f"{remedy}"
        )
    return scores, columns[wanted[0]]


def _with_one_prefix(
    table: Cells, headers: dict[int, str], starts: list[str], classes: set[str], spell: Callable[[str], str]
) -> dict[str, int]:
    """Column positions by what follows the prefix that fits most classes."""
    prefixes = Counter(
        header[:cut]
        for header in headers.values()
        for cut in range(len(header))
        if (not cut or header[cut - 1] in MARKS)
        and spell(header[cut:]) in classes
        and any(comparable_name(header[:cut]).startswith(comparable_name(start)) for start in starts)
    ).most_common(2)
    if not prefixes or prefixes[0][1] < 2:
        return {}
    if len(prefixes) > 1 and prefixes[0][1] == prefixes[1][1]:
        raise InputError(
            f"{table.source} has scores that begin with {prefixes[0][0]!r} and with {prefixes[1][0]!r}. "
            "Choose by giving the beginning as --old or --new."
        )
    prefix = prefixes[0][0]
    return {spell(header.removeprefix(prefix)): index for index, header in headers.items() if header.startswith(prefix)}
