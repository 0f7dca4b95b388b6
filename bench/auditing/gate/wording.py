"""An audit in words and tables: worst first, and short unless all rows are asked for."""

import math
from collections.abc import Sequence

import pandas as pd

from bench.auditing.gate.evidence import AuditEvidence
from bench.auditing.gate.verdicts import FELL, HELD, INCONCLUSIVE, worst_first
from bench.auditing.outputs import MOST_NAMES, MOST_ROWS, as_markdown, as_text, from_to, listing, short
from bench.report.document import TableSection, number, p_values

SHOWN = {FELL: "FELL", INCONCLUSIVE: "inconclusive", HELD: "held"}


def text(audit: AuditEvidence) -> str:
    return as_text(tables(audit, MOST_ROWS), [*findings(audit), headline(audit)])


def markdown(audit: AuditEvidence, more: Sequence[str] = ()) -> str:
    return as_markdown(headline(audit), [*findings(audit), *audit.notes, *more], tables(audit, MOST_ROWS))


def headline(audit: AuditEvidence) -> str:
    fall = f"fall of more than {audit.threshold:g} points"
    if audit.verdict == FELL:
        return f"The update shows a {fall}."
    if doubts(audit):
        return f"The update cannot be cleared, although no {fall} is shown."
    if audit.verdict == INCONCLUSIVE:
        return f"No {fall} is shown, but there are too few samples to rule out one of {audit.large_fall:g}."
    return f"No {fall} is shown, and one of {audit.large_fall:g} is ruled out."


def broken_share(audit: AuditEvidence) -> float:
    return float(100 * audit.overall["lost"] / audit.overall["support"])


def findings(audit: AuditEvidence) -> list[str]:
    whole = audit.overall
    needed = f" (about {_about(whole['needed'])} samples would settle it)" if whole["verdict"] == INCONCLUSIVE else ""
    lines = [
        f"Overall accuracy: {audit.accuracy_before:.2f} before, {audit.accuracy_after:.2f} after "
        f"({_interval(whole['low'], whole['high'])}): {SHOWN[whole['verdict']]}{needed}.",
        f"Right before and wrong now: {whole['lost']:,} of {whole['support']:,} samples ({broken_share(audit):.1f}%). "
        f"Wrong before and right now: {whole['gained']:,}.",
    ]
    if audit.budget and audit.alerted:
        lines.insert(0, f"Both models flag {100 * audit.budget:.3g}% of the samples as {short(audit.alerted)}.")
    classes = _by_worst_test(audit)
    lines.append(_tally(f"Classes, tested in {', '.join(audit.per_test['metric'].unique())}", classes))
    for metric, fell in worst_first(audit.per_test[audit.per_test["flagged"]]).groupby("metric", sort=False):
        lines.append(f"Fell in {metric}: {listing(fell['class'].tolist())}.")
    if audit.verdict == FELL and len(suspects := classes[classes["suspect"]]):
        lines.append(f"Suspect, with a large fall that may be chance: {listing(suspects['class'].tolist())}.")
    lines += _unsettled(classes, classes["class"])
    if len(slices := worst_first(audit.per_slice)):
        lines.append(_tally("Slices", slices))
        if slices["flagged"].any():
            lines.append(f"Fell: {listing(_slice_names(slices)[slices['flagged']].tolist())}.")
        lines += _unsettled(slices, _slice_names(slices))
    return lines if audit.verdict == FELL else lines + doubts(audit)[:MOST_NAMES]


def doubts(audit: AuditEvidence) -> list[str]:
    """Why the update cannot be cleared, each with what would settle it."""
    lines = [
        f"The {which} model is no better than chance, so the comparison says nothing. Check that its predictions are "
        "in the order of the labels and use their names, or compare with a model that works."
        for which in audit.at_chance
    ]
    if audit.overall["suspect"]:
        lines.append(_doubt("Overall accuracy", audit.overall))
    classes = _by_worst_test(audit)
    for _, row in classes[classes["suspect"]].iterrows():
        subject = f"The {row['metric']} of {short(row['class'])}"
        if row["recall_after"] == 0 and row["lost"]:
            subject = f"Class {short(row['class'])} has no sample right any more: its recall"
            lines.append(f"{subject} went from {row['recall_before']:.1f} to 0. {_settle(row['needed'])}")
        else:
            lines.append(_doubt(subject, row))
    for _, row in audit.per_slice[audit.per_slice["suspect"]].iterrows():
        lines.append(_doubt(f"The accuracy at {short(row['column'] + '=' + row['value'])}", row))
    return lines


def tables(audit: AuditEvidence, most: int | None = None) -> list[TableSection]:
    classes, shorten = _by_worst_test(audit)[:most], short if most else str
    cells = {"class": classes["class"].map(shorten), "verdict": _verdicts(classes), "support": classes["support"]}
    for metric in ("recall", "precision", "ranking", "pr_auc"):
        if f"{metric}_before" in classes:
            cells[metric] = from_to(classes[f"{metric}_before"], classes[f"{metric}_after"])
    cells |= {"worst test": classes["metric"], **_change(classes, with_p=not most)}
    cells["lost most to"] = classes["lost_most_to"].map(shorten)
    note = _note(audit, audit.per_class, "classes", most)
    found = [TableSection("per_class", "Classes", pd.DataFrame(cells), note)]
    if len(slices := worst_first(audit.per_slice)[:most]):
        cells = {"slice": _slice_names(slices).map(shorten), "verdict": _verdicts(slices), "support": slices["support"]}
        cells |= {"accuracy": from_to(slices["before"], slices["after"]), **_change(slices, with_p=not most)}
        note = _note(audit, audit.per_slice, "slices", most)
        found.append(TableSection("per_slice", "Accuracy by slice", pd.DataFrame(cells), note))
    return found


def _by_worst_test(audit: AuditEvidence) -> pd.DataFrame:
    """The classes, worst first, each with the figures of its worst test."""
    figures = ["before", "after", "change", "low", "high", "p_holm"]
    worst = worst_first(audit.per_test).drop_duplicates("class")[["class", "metric", *figures]]
    return worst_first(audit.per_class.drop(columns=figures).merge(worst, "left", on="class"))


def _doubt(subject: str, row: pd.Series) -> str:
    return (
        f"{subject} went from {row['before']:.1f} to {row['after']:.1f} ({_interval(row['low'], row['high'])}): a "
        f"large fall, which may still be chance. {_settle(row['needed'])}"
    )


def _settle(needed: float) -> str:
    return f"{'More' if pd.isna(needed) else 'About ' + _about(needed)} samples of it would settle that."


def _tally(kind: str, table: pd.DataFrame) -> str:
    fell, held, unsettled = ((table["verdict"] == verdict).sum() for verdict in (FELL, HELD, INCONCLUSIVE))
    return f"{kind}: {fell:,} fell, {held:,} held, {unsettled:,} inconclusive."


def _unsettled(table: pd.DataFrame, names: pd.Series) -> list[str]:
    unsettled, lines = table[(table["verdict"] == INCONCLUSIVE) & ~table["suspect"]], []
    if len(needed := unsettled["needed"].dropna()):
        most, typical = _about(needed.max()), _about(needed.median())
        settle = f"About {most} samples each would settle them"
        if len(needed) == 1:
            settle = f"About {most} samples would settle it"
        elif most != typical:
            settle += f" ({typical} would settle half)"
        lines.append(f"Inconclusive: {listing(names[needed.index].tolist())}. {settle}.")
    if len(undefined := unsettled[unsettled["needed"].isna()]):
        lines.append(f"Inconclusive, since a model never predicts them: {listing(names[undefined.index].tolist())}.")
    return lines


def _verdicts(table: pd.DataFrame) -> pd.Series:
    return table["verdict"].map(SHOWN).mask(table["suspect"], "SUSPECT")


def _note(audit: AuditEvidence, table: pd.DataFrame, kind: str, most: int | None) -> str:
    if most:
        return f"The worst {most} of {len(table):,} {kind}." if len(table) > most else ""
    return (
        f"In percent, worst first. p is one-sided, for a fall of more than {audit.threshold:g} points on paired "
        f"samples, and is compared with {audit.alpha:g}. Needed: about how many samples would settle it."
    )


def _change(table: pd.DataFrame, with_p: bool) -> dict[str, object]:
    columns: dict[str, object] = {
        "change": [number(change, signed=True) for change in table["change"]],
        "95% interval": list(map(_interval, table["low"], table["high"])),
    }
    if with_p:
        columns["p (Holm)"] = p_values(table["p_holm"])
        columns["needed"] = ["" if pd.isna(count) else _about(count) for count in table["needed"]]
    return columns


def _interval(low: float, high: float) -> str:
    return "" if pd.isna(low) else f"{number(low, signed=True)} to {number(high, signed=True)}"


def _slice_names(table: pd.DataFrame) -> pd.Series:
    return table["column"] + "=" + table["value"]


def _about(count: float) -> str:
    """The count, rounded up to two significant digits."""
    unit = 10 ** max(len(str(int(count))) - 2, 0)
    return f"{math.ceil(count / unit) * unit:,}"
