"""The answer's sentence on which class suffers."""

import pandas as pd

from bench.report.document import number
from bench.report.results import Tables

MOST_NAMED = 3


def suffering(results: Tables, runs: pd.DataFrame, where: str = "") -> str:
    """The sentence on one configuration's weakest class, from the summary's `worst_class` and `worst_subclass`."""
    name = runs["variant"].iloc[0]
    if (runs["worst_subclass"] == 100).all():
        return f"{name or 'It'} gets every scored row right."
    opening = f"The weakest class of {name}" if name else "The weakest class"
    text = f"{opening}{f', in {where},' * bool(where)} {_lowest(results.per_class, runs, 'class')}."
    if results.part_name(runs["run_id"]) == "subclass":
        text += f" Its weakest subclass {_lowest(results.per_subclass, runs, 'subclass')}."
    return text


def _lowest(table: pd.DataFrame, runs: pd.DataFrame, part: str) -> str:
    table = table[table["run_id"].isin(runs["run_id"])].dropna(subset="accuracy").reset_index(drop=True)
    is_lowest = table["accuracy"] == table.groupby("run_id")["accuracy"].transform("min")
    times = is_lowest.groupby(table[part], sort=False).transform("sum")
    # Of classes that tie in a run, the one that is lowest most often.
    lowest = table.loc[times[is_lowest].groupby(table["run_id"]).idxmax()]
    names, recall = list(lowest[part].unique()), number(lowest["accuracy"].mean())
    if len(names) == 1:
        rows = lowest["support"].mean()
        return f"is {names[0]}, with a recall of {recall} on {rows:,.0f} {'row' if rows == 1 else 'rows'}"
    listed = f" ({', '.join(names)})" if len(names) <= MOST_NAMED else ""
    return f"differs by seed{listed}, and has a recall of {recall} on average"
