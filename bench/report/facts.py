"""What a report says of its runs and their data, without naming a path."""

import re
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

import pandas as pd

from bench.report.document import TableSection
from bench.report.results import Tables

MOST_LINES = 4  # more make a table
PATH_KEYS = ("path", "file", "folder", "dir", "root")
FOLDERS = r"""(?:[^\s,'"=\[\]/\\]*[/\\])+(?=[^\s,'"\]/\\])"""


def source(results: Tables) -> str:
    """One line: the command, the commit and the CPU."""

    def listed(values: Iterator[Any]) -> str:
        return " and ".join(sorted({str(value) for value in values if value}))

    facts = [record.facts for record in results.records.values()]
    code = listed(f"commit {one['commit']}" if one.get("commit") else _version(one) for one in facts)
    machine = listed(one.get(part) for one in facts for part in ("cpu", "gpu")) or "an unrecorded CPU"
    return f"Made by {_command(results)} at {code}, on {machine}."


def _version(facts: dict[str, Any]) -> str:
    return f"version {facts.get('versions', {}).get('skewbench', 'unknown')}"


def _command(results: Tables) -> str:
    command = without_folders(results, [results.manifest["command"]])[0]
    # Also the paths that no run records, such as output_dir's and patterns.
    values = rf"""((?:(?:{"|".join(PATH_KEYS)})=|--config-dir[ =]|-cd )['"]*)(\S+)"""
    return re.sub(values, lambda found: found[1] + re.sub(FOLDERS, "", found[2]), command)


def without_folders(results: Tables, texts: list[str]) -> list[str]:
    """Replace each path that the sweep knows of by the name of its file."""
    paths = {str(results.folder.parent), *results.manifest.get("config_dirs", [])}
    paths |= {path for run in results.manifest["runs"] for path in _paths(run["keys"])}
    paths |= {path for run_id in results.records for path in _paths(results.config(run_id))}
    folders = {path.rstrip("/\\").removesuffix(PureWindowsPath(path).name) for path in paths} - {""}
    if not folders:
        return texts
    known = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    # A message may give in full a path that the user gave from the working directory.
    pattern = re.compile(rf"""(?<![\w./\\-])(?:/[^\s,'"]*/)?(?:{known})""")
    return [pattern.sub("", text) for text in texts]


def _paths(config: dict[str, Any]) -> Iterator[str]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _paths(value)
        elif isinstance(value, str) and str(key).endswith(PATH_KEYS):
            yield value


def runs_made(results: Tables) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in results.runs["status"].value_counts().items())
    splits = sorted({results.config(run)["split"] for run in results.records})
    return f"Runs: {counts}. Evaluated on {' and '.join(splits)} data."


def tuned_values(results: Tables) -> list[str]:
    """A line, if any run has values that bench.tune chose."""
    names = dict(zip(results.runs["run_id"], results.runs["variant"], strict=True))
    tuned = (
        " ".join([names[run["id"]], *(f"{key}={value}" for key, value in run["tuned"].items())]).strip()
        for run in results.manifest["runs"]
        if run.get("tuned")
    )
    listed = "; ".join(dict.fromkeys(tuned))
    return [f"Tuned values apply: {listed}."] if listed else []


def rows_used(results: Tables) -> pd.DataFrame:
    """How much of each data set the runs take."""
    rows = [
        {"data": run.data_set, "thinned": run.imbalance != "none", "pending": 0, **counts}
        for run in results.finished.itertuples()
        if (counts := results.records[run.run_id].facts.get("rows"))
    ]
    table = pd.DataFrame(rows, columns=["data", "thinned", "all", "trained", "held_out", "pending"])
    lines = []
    for (data, holds_out), part in table.groupby(["data", table["held_out"] > 0], sort=False):
        trained = _span(part["trained"])
        use = f"trains on {trained} and holds out {_span(part['held_out'])}" if holds_out else f"streams {trained}"
        line = f"Of the {_span(part['all'])} rows of the data set {data}, a run {use}."
        if part["pending"].any():
            line += f" Without a label, and so not scored: {_span(part['pending'])}."
        unused = part["all"] - part["trained"] - part["held_out"] - part["pending"]
        if results.data_is_sample and (part["thinned"] & (unused > 0)).any():
            line += " The rest is thinned out, as the imbalance option asks."
        lines.append((data, line))
    return pd.DataFrame(lines, columns=["data set", "text"])


def _span(counts: pd.Series) -> str:
    return f"{counts.min():,}" if counts.min() == counts.max() else f"{counts.min():,} to {counts.max():,}"


def data_notes(results: Tables) -> pd.DataFrame:
    """Every note that reading the data gave, once."""
    runs = results.finished
    notes = [(run.data_set, note) for run in runs.itertuples() for note in _notes(results, run.run_id)]
    table = pd.DataFrame(list(dict.fromkeys(notes)), columns=["data set", "text"])
    return table.assign(text=without_folders(results, list(table["text"]))) if notes else table


def _notes(results: Tables, run_id: str) -> list[str]:
    return results.records[run_id].facts.get("notes", [])


def about_data(results: Tables) -> tuple[list[str], list[str], list[TableSection]]:
    """Lines on the rows, lines of notes, and the tables that take their place where they are many."""
    rows, notes, tables = rows_used(results), data_notes(results), []
    row_lines, note_lines = list(rows["text"]), [f"Note on {data}: {text}" for data, text in notes.to_numpy()]
    if len(notes) > MOST_LINES:
        note_lines = [f"There are {len(notes)} notes on the data, in a table below."]
        tables.append(TableSection("notes", "Notes on the data", notes.rename(columns={"text": "note"})))
    if len(rows) > MOST_LINES:
        row_lines = []
        tables.append(TableSection("rows", "The rows that were used", rows.rename(columns={"text": "rows"})))
    return [*row_lines, *_minority(results)], note_lines, tables


def _minority(results: Tables) -> list[str]:
    """A sentence that names the minority class, where all skewed runs share it and so no column does."""
    runs = results.finished
    rows = results.per_subclass[results.per_subclass["run_id"].isin(runs["run_id"][runs["minority_change"].notna()])]
    rarest = rows[rows["share"] == rows.groupby("run_id")["share"].transform("min")]
    names = rarest.groupby("run_id")["subclass"].agg(", ".join).unique()
    return [f"The minority is: {names[0]}."] if len(names) == 1 else []
