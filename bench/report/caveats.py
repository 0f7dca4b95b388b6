"""What a reader must know before trusting a comparison, beyond what the names of its rows say."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from bench.core.options import Config, nested_targets
from bench.core.spec import LEARNER, select
from bench.core.targets import LIBRARIES
from bench.report.document import TableSection
from bench.report.naming import METHOD
from bench.report.results import Tables

MOST_NAMED = 8


def machines(results: Tables) -> str:
    """A sentence, if the runs come from several kinds of machine."""
    facts = (record.facts for record in results.records.values())
    table = pd.DataFrame(
        [
            {
                "device": f.get("gpu", f.get("device", "").partition(":")[0]),
                "CPU": f.get("cpu"),
                **f.get("versions", {}),
            }
            for f in facts
        ]
    )
    mixed = [
        f"{name} ({', '.join(map(str, table[name].dropna().unique()))})" for name in table if table[name].nunique() > 1
    ]
    if not mixed:
        return ""
    return f" These runs differ in {'; '.join(mixed)}, which can move results. To train anew, set output_dir."


def unequal_seconds(results: Tables, runs: pd.DataFrame) -> str:
    """A sentence, if the runs have built-in networks beside the user's own code."""

    def is_built_in(config: Config) -> bool:
        targets = nested_targets([config.get(group) for group in LEARNER])
        return all(target.partition(".")[0] in {"bench", *LIBRARIES} for target in targets)

    def may_be_fast(config: Config) -> bool:
        return is_built_in(config) and bool(config.get("model")) and select(config, "trainer.engine") != "autograd"

    configs = [results.config(run_id) for run_id in runs["run_id"]]
    if all(map(is_built_in, configs)) or not any(map(may_be_fast, configs)):
        return ""
    return (
        " The seconds of your own code and of the built-in networks are not comparable: those may train compiled or "
        "stacked, and the same replay takes several times as long in plain PyTorch. For like terms, add "
        "trainer.engine=autograd."
    )


def unnamed_differences(results: Tables) -> pd.DataFrame:
    """Per method, the groups and keys in which the methods of a setting differ though their names do not show it."""
    runs = results.finished.drop_duplicates("configuration")
    rows = []
    for run in runs.to_dict("records"):
        config = results.config(run["run_id"])
        row = {group: run[group] for group in METHOD[1:] if run.get(group)}
        rows.append(row | {key: value for group in METHOD for key, value in _flat(config.get(group), group)})
    table = pd.DataFrame(rows, index=runs["variant"].rename("method"), dtype=object)
    # Two learners' own keys are not comparable just because they share a name.
    for group in METHOD[1:]:
        if group in table and table[group].nunique() > 1 and group != "trainer":
            own = [c for c in table if c.startswith(f"{group}.") and c != "memory.size"]
            table = table.drop(columns=[c for c in own if table.groupby(group)[c].nunique().max() < 2])
    by_setting = table.groupby(runs["setting"].to_numpy())
    differs = by_setting.nunique().max() > 1
    is_named = table.eq(table.index, axis=0).all()  # as the learner is by method=grove
    table = table[[name for name in table if differs[name] and not is_named[name] and name not in results.method_axes]]
    alike = table[~table.reset_index().duplicated().to_numpy()]
    return alike if alike.index.is_unique else table.set_axis(runs["label"])  # by setting only where that matters


def _flat(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            if name != "_target_" or "." in key:  # a group's own is named by its option
                yield from _flat(item, f"{key}.{name}")
    elif value is not None:
        yield key, f"{value:g}" if isinstance(value, float) else str(value)


def differences(table: pd.DataFrame) -> tuple[str, list[TableSection]]:
    """A sentence for the tables of comparisons, and the table that it points to."""
    if table.columns.empty:
        return "", []
    listed = ", ".join(table.columns[:MOST_NAMED])
    if table.shape[1] > MOST_NAMED:
        listed += " and more"
    note = (
        "What differs between the methods besides what their names show. A cell is empty where a method lacks the key."
    )
    section = TableSection("differences", "What else differs", table.rename_axis("").reset_index(), note)
    return f" The methods also differ in {listed}; see the report's table “{section.title}”.", [section]
