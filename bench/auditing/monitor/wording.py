"""What the monitor found, in words and tables: worst first, and short unless all rows are asked for."""

import numpy as np
import pandas as pd

from bench.auditing.monitor.doubts import subject
from bench.auditing.monitor.evidence import MonitorEvidence
from bench.auditing.monitor.mix import LABELS, MORE_COMMON, RARER
from bench.auditing.monitor.reading import shown
from bench.auditing.outputs import MOST_NAMES, from_to, listing, short
from bench.report.document import TableSection, number


def headline(result: MonitorEvidence) -> str:
    fall = f"fall of more than {result.threshold:g} points"
    if len(result.alarms):
        is_beyond = (result.alarms["before"] - result.alarms["at_alarm"] > result.threshold).any()
        return f"The log shows a {fall if is_beyond else 'fall towards the base rate'}."
    return f"The log cannot tell whether there is a {fall}." if result.doubts else f"No {fall} is shown."


def findings(result: MonitorEvidence) -> list[str]:
    lines = [
        f"Rows: {result.reference_rows:,} in the reference and {result.later_rows:,} later, "
        f"of which {result.pending:,} have no label yet."
    ]
    if result.budget:
        lines.append(f"The predictions are those at a budget: {100 * result.budget:g}% of the rows are alerts.")
    if result.inconclusive and not result.doubts:
        lines.append(f"Classes with too few rows to show a large fall by themselves: {listing(result.inconclusive)}.")
    if len(result.mix):
        lines += _on_the_mix(result)
    if result.repair:
        lines.append(repr(result.repair))
    for alarm in result.alarms[:MOST_NAMES].itertuples():
        lines.append(
            f"{subject(alarm)} fell from {alarm.before:.1f} to {alarm.at_alarm:.1f}, probably from "
            f"{shown(alarm.began)} on. The alarm was raised at {shown(alarm.raised)}. "
            f"Since the fall it has been {alarm.since:.1f}."
        )
    if len(result.alarms) > MOST_NAMES:
        lines.append(f"Further alarms: {listing(result.alarms['name'][MOST_NAMES:].tolist())}.")
    return lines + result.doubts


def worst_classes(result: MonitorEvidence) -> pd.DataFrame:
    """The classes with their μ: first those that fell, then those that became rarer, then by change in recall."""
    table = result.per_class.merge(result.mix, "left", on="class")
    table = table.assign(rarer=table["moved"] == RARER, change=table["recall_after"] - table["recall_before"])
    return table.sort_values(["flagged", "rarer", "change"], ascending=[False, False, True])


def tables(result: MonitorEvidence, most: int | None = None) -> list[TableSection]:
    if not result.later_rows:
        return []
    classes, shorten = worst_classes(result)[:most], short if most else str
    cells = {"class": classes["class"].map(shorten)}
    if result.pending < result.later_rows:
        cells["labelled"] = classes["support"]
        cells["recall"] = from_to(classes["recall_before"], classes["recall_after"])
        cells["precision"] = from_to(classes["precision_before"], classes["precision_after"])
        cells["at the old mix"] = classes["precision_at_old_mix"].map(number)
        if "pr_auc_before" in classes:
            cells["PR-AUC"] = from_to(classes["pr_auc_before"], classes["pr_auc_after"])
    cells["share"] = from_to(classes["before"], classes["after"])
    cells["μ (95% interval)"] = [_mu(row) for row in classes.itertuples()]
    cells["finding"] = classes["moved"].fillna("").mask(classes["flagged"], "FELL")
    note = "From the reference to the later rows, in percent."
    if len(result.mix):
        note += f" Shares and μ are counted from {shown(result.mix_since)} on, from the {result.mix_from} alone."
    found = [TableSection("per_class", "Classes", pd.DataFrame(cells), _note(result.per_class, "classes", most, note))]
    if len(result.per_slice):
        slices = result.per_slice.assign(change=result.per_slice["after"] - result.per_slice["before"])
        slices = slices.sort_values(["flagged", "change"], ascending=[False, True])[:most]
        cells = {"slice": (slices["column"] + "=" + slices["value"]).map(shorten), "labelled": slices["support"]}
        cells["accuracy"] = from_to(slices["before"], slices["after"])
        cells["finding"] = np.where(slices["flagged"], "FELL", "")
        note = _note(result.per_slice, "slices", most, "")
        found.append(TableSection("per_slice", "Accuracy by slice", pd.DataFrame(cells), note))
    if len(alarms := result.alarms) and not most:
        cells = {"name": alarms["name"], "metric": alarms["metric"]}
        cells |= {"probably began": alarms["began"].map(shown), "raised": alarms["raised"].map(shown)}
        cells |= {"up to the alarm": from_to(alarms["before"], alarms["at_alarm"])}
        cells |= {"since the fall": alarms["since"].map(number)}
        note = "Precision, PR-AUC, ranking and accuracy are at the reference's mix of classes."
        found.insert(0, TableSection("alarms", "Alarms", pd.DataFrame(cells), note))
    return found


def _on_the_mix(result: MonitorEvidence) -> list[str]:
    mix, lines = result.mix, []
    since = f"From {shown(result.mix_since)} on"
    for move in (RARER, MORE_COMMON):
        moved = mix[mix["moved"] == move].sort_values("mu", ascending=move == MORE_COMMON)
        if len(moved):
            names = listing(moved["class"].tolist())
            lines.append(f"{since}, {move}: {names}. The first has μ = {_mu(next(moved.itertuples()))}.")
    if lines:
        lines.append("μ is the factor by which a class has become rarer against the rest. A moved mix is not a fall.")
    elif mix["mu"].notna().any():
        lines.append(f"{since}, no move of the class mix is shown.")
    if len(unknown := mix.loc[mix["after"].isna(), "class"]):
        lines.append(
            f"The predictions do not tell these classes apart, so they have no μ: {listing(unknown.tolist())}."
        )
    if result.mix_from == LABELS:
        why = "" if result.mix_fits else " The model's answers do not fit a mere move of it."
        return [*lines, f"The mix is counted from the labels.{why}"]
    assumes = "The estimate of the mix assumes that the model treats each class as it did in the reference."
    if result.misfits:
        assumes += (
            f" The predictions of {listing(result.misfits)} do not fit that, so do not trust it. Label recent rows."
        )
    return [*lines, assumes]


def _mu(row: pd.Series) -> str:
    if pd.isna(row.mu):
        return ""
    mu, low, high = ("∞" if np.isinf(x) else number(x, 2 if x < 2 else 1) for x in (row.mu, row.mu_low, row.mu_high))
    return f"{mu} ({low} to {high})"


def _note(table: pd.DataFrame, kind: str, most: int | None, whole: str) -> str:
    if most:
        return f"The worst {most} of {len(table):,} {kind}." if len(table) > most else ""
    return whole
