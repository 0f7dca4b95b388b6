"""Several data sets: the table of data sets by methods, ranks, and the tests in which a data set is the unit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bench.metrics.ranks import ALPHA, cliques, friedman, ranks, wilcoxon
from bench.report.document import Figure, Section, TableSection, number, p_values
from bench.report.intervals import capitalised, digits
from bench.report.naming import IDENTITY, axis_names, with_stems
from bench.report.results import Tables
from bench.report.style import critical_difference

MARK = "†"


@dataclass(frozen=True, eq=False)
class Board:
    """The runs that share their `condition`: all of the setting but the data set, such as a delay."""

    condition: str
    runs: pd.DataFrame
    scores: pd.DataFrame  # data sets by methods, as means over seeds
    higher_is_better: bool
    one_class: list[str]  # the data sets on which only one class is scored

    @cached_property
    def complete(self) -> pd.DataFrame:
        """The scores of the data sets that can be ranked: every method has a result, for two classes or more."""
        return self.scores.drop(index=self.one_class).dropna()

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return ranks(self.complete, self.higher_is_better)

    @cached_property
    def mean_ranks(self) -> pd.Series:
        return self.ranks.mean().sort_values(kind="stable")

    @cached_property
    def wins(self) -> pd.Series:
        """By method, on how many data sets it is better than all others. A tie is nobody's win."""
        return (self.ranks == 1).sum()

    @cached_property
    def tests(self) -> pd.DataFrame:
        """The test of each pair of methods, with the better ranked first."""
        return wilcoxon(self.complete[self.mean_ranks.index])


def boards(results: Tables) -> list[Board]:
    """A board for each condition in which two methods or more can be ranked on two data sets or more."""
    runs = with_stems(results.runs)
    if runs["data_set"].nunique() < 2:
        return []
    # A key that merely comes with a data set, such as the name of its label column, makes no condition.
    by_data = runs.groupby("data_set")
    axes = [axis for axis in results.setting_axes if axis not in IDENTITY]
    axes = [axis for axis in axes if by_data[axis].nunique(dropna=False).max() > 1]
    found = []
    for condition, part in runs.groupby(axis_names(runs, axes), sort=False):
        scores = part.groupby(["data_set", "variant"])[results.metric].mean().unstack()
        scores = scores.reindex(index=part["data_set"].unique(), columns=part["variant"].unique())
        one_class = list(part["data_set"][part["setting"].isin(results.one_class_settings)].unique())
        board = Board(condition, part, scores.dropna(axis=1, how="all"), results.higher_is_better, one_class)
        if min(board.complete.shape) > 1:
            found.append(board)
    return found


def ranks_frame(results: Tables, found: list[Board]) -> pd.DataFrame:
    """tables/ranks.csv: a row for each method of each condition, the best first."""
    tables = []
    for board in found:
        order, tests = board.mean_ranks.index, board.tests
        table = pd.DataFrame({"setting": board.condition, "method": order, "mean_rank": board.mean_ranks})
        table[results.metric] = board.complete.mean()
        table["wins"] = board.wins
        table["data_sets"] = len(board.complete)
        table["p_friedman"] = friedman(board.complete)
        tables.append(table.join(tests[tests["first"] == order[0]].set_index("second")[["p", "p_holm"]]))
    return pd.concat(tables, ignore_index=True)


def scores_frame(results: Tables, found: list[Board]) -> pd.DataFrame:
    """tables/scores.csv: a row for each method on each data set."""
    tables = []
    for board in found:
        table = pd.DataFrame({results.metric: board.scores.stack(), "rank": board.ranks.stack()})
        tables.append(table.rename_axis(["data_set", "method"]).reset_index().assign(setting=board.condition))
    return pd.concat(tables)[["setting", "data_set", "method", results.metric, "rank"]]


def rank_sections(results: Tables, found: list[Board]) -> Iterator[Section]:
    for position, board in enumerate(found, start=1):
        suffix = f"_{position}" if len(found) > 1 else ""
        of = f": {board.condition}" if board.condition else ""
        yield _scores(results, board, f"ranks{suffix}", f"Data sets by methods{of}")
        joined = cliques(list(board.mean_ranks.index), board.tests)
        yield Figure(
            f"critical_difference{suffix}",
            f"Critical difference{of}",
            lambda ranks=board.mean_ranks, joined=joined: critical_difference(ranks, joined),  # type: ignore[misc]
            f"A bar joins methods of which no two differ at p < {ALPHA} in the tests below.",
        )
        yield _tests(board, f"wilcoxon{suffix}", f"Wilcoxon tests{of}")


def _scores(results: Tables, board: Board, name: str, title: str) -> TableSection:
    report, order = results.manifest["report"], board.mean_ranks.index
    scores, marked = board.scores[order], set(report.get("marked", [])) & set(board.scores.index)

    def row(heading: str, values: pd.Series, shown: int = digits(results.metric)) -> list[str]:
        return [heading, *(number(value, shown) for value in values[order])]

    rows = [row(f"{data} {MARK}" if data in marked else data, values) for data, values in scores.iterrows()]
    values = [values for _, values in scores.iterrows()]
    summaries = {"mean": board.complete}
    if marked and len(unmarked := board.complete.drop(index=marked, errors="ignore")):
        summaries[f"mean without {MARK}"] = unmarked
    for heading, table in summaries.items():
        rows.append(row(heading, table.mean()))
        values.append(table.mean()[order])
    places = ranks(pd.DataFrame(values), results.higher_is_better).to_numpy(copy=True)
    places[scores.index.get_indexer(board.one_class)] = np.nan
    rows.append(row("mean rank", board.mean_ranks, 2))
    bold = set()
    for position, own in enumerate([*map(pd.Series, places), board.mean_ranks]):
        bold |= {(position, column + 1) for column, place in enumerate(own) if place == own.min()}

    notes = [f"{capitalised(results.metric)}, as the mean over seeds, with the best of each row marked."]
    if not pd.isna(p := friedman(board.complete)):
        notes.append(f"Friedman's test that all methods are alike: p = {p_values([p])[0]}.")
    if len(left_out := board.scores.index.difference([*board.complete.index, *board.one_class])):
        notes.append(f"Not in the means and ranks, since a method has no result there: {', '.join(left_out)}.")
    if board.one_class:
        notes.append(f"Not in the means and ranks, since only one class is scored: {', '.join(board.one_class)}.")
    if missing := (board.runs["status"] != "finished").sum():
        notes.append(f"Runs that did not finish: {missing}.")
    if marked:
        notes.append(f"{MARK} {report.get('marked_note', '')}".strip())
    cells = pd.DataFrame(rows, columns=["data set", *order])
    return TableSection(name, title, cells, " ".join(notes), frozenset(bold))


def _tests(board: Board, name: str, title: str) -> TableSection:
    tests = board.tests
    wins, losses = ("higher", "lower") if board.higher_is_better else ("lower", "higher")
    cells = tests[["first", "second", wins, "equal", losses]]
    cells = cells.set_axis(["method", "against", "wins", "ties", "losses"], axis=1)
    cells = cells.assign(**{"p": p_values(tests["p"]), "p (Holm)": p_values(tests["p_holm"])})
    note = f"Signed-rank tests over the {len(board.complete)} data sets, corrected by Holm's method for all pairs."
    if 2 / 2 ** len(board.complete) * len(tests) >= ALPHA:
        note += f" With so few data sets, not even winning on all of them gives p < {ALPHA}."
    return TableSection(name, title, cells, note)
