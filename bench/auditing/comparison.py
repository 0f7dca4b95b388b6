"""Count what changed between two models' predictions, and have it judged."""

import logging
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bench.auditing import precision, recall
from bench.auditing.result import Audit
from bench.auditing.verdicts import HELD, Groups, Rules, judge
from bench.core.errors import InputError

log = logging.getLogger(__name__)
NOTHING = -1  # a label that is pending, or a prediction that was withheld
ABSTAINED = "(abstained)"
FIRST_COLUMNS = ["class", "support", "before", "after", "change", "low", "high", "lost", "gained", "lost_most_to"]
FIRST_COLUMNS += ["p", "p_holm", "flagged", "verdict", "needed"]


@dataclass(frozen=True)
class Outcomes:
    """Per sample, its class and each model's prediction, as positions in `names`."""

    truth: np.ndarray
    old: np.ndarray
    new: np.ndarray
    names: list[str]
    slices: dict[str, pd.Categorical] = field(default_factory=dict)
    new_classes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def compare(outcomes: Outcomes, rules: Rules) -> Audit:
    audit = compare_quietly(outcomes, rules)
    for note in audit.notes:
        log.warning("%s", note)
    return audit


def compare_quietly(outcomes: Outcomes, rules: Rules) -> Audit:
    names, labelled = outcomes.names, outcomes.truth != NOTHING
    # A new class can only gain, which would hide a fall of the rest.
    known = labelled & ~np.isin(outcomes.truth, [names.index(name) for name in outcomes.new_classes])
    if not known.any():
        raise InputError("Every sample is of a new class, so nothing can be compared. Add samples of the old classes.")
    was_right, is_right = (labelled & (predicted == outcomes.truth) for predicted in (outcomes.old, outcomes.new))
    broken = np.flatnonzero(was_right & ~is_right)
    lost_to = _lost_to(outcomes, broken)

    def accuracy(groups: np.ndarray, rows: np.ndarray) -> pd.DataFrame:
        return _accuracy(groups[rows], was_right[rows], is_right[rows])

    whole = accuracy(np.zeros(len(known), dtype=int), known)
    classes = _classes(accuracy(outcomes.truth, labelled), outcomes, lost_to, rules.metric)
    slices = [whole[:0].assign(column="", value="")]
    for column, values in outcomes.slices.items():
        table = accuracy(values.codes, known)
        slices.append(table.assign(column=column, value=values.categories[table.index]))
    by_slice = pd.concat(slices[1:] or slices, ignore_index=True)[["column", "value", *whole]]
    overall, per_class, per_slice = judge(_paired(whole), classes, _paired(by_slice), rules)
    per_class.loc[per_class["class"].isin(outcomes.new_classes), ["verdict", "needed"]] = HELD, np.nan
    return Audit(
        per_class[FIRST_COLUMNS + [column for column in per_class if column not in FIRST_COLUMNS]],
        lost_to,
        float(whole["before"][0]),
        float(whole["after"][0]),
        rules.threshold,
        rules.alpha,
        overall=overall.iloc[0].rename(None),
        per_slice=per_slice,
        broken=broken,
        metric=rules.metric,
        large_fall=rules.large,
        pending=int((~labelled).sum()),
        notes=outcomes.notes + _notes(outcomes, known),
    )


def _accuracy(groups: np.ndarray, was_right: np.ndarray, is_right: np.ndarray) -> pd.DataFrame:
    """One row for each group that has samples."""
    cells = np.bincount(4 * groups.astype(np.int64) + 2 * was_right + is_right, minlength=4 * (int(groups.max()) + 1))
    present = np.flatnonzero(cells.reshape(-1, 4).any(axis=1))
    neither, gained, lost, both = cells.reshape(-1, 4)[present].T
    support = neither + gained + lost + both
    shares = {"before": both + lost, "after": both + gained, "change": gained - lost}
    percent = {name: 100 * count / support for name, count in shares.items()}
    return pd.DataFrame({"support": support, **percent, "lost": lost, "gained": gained}, index=present)


def _paired(table: pd.DataFrame) -> Groups:
    lost, gained, support = table[["lost", "gained", "support"]].to_numpy().T
    return Groups(table, recall, np.stack([lost, gained, support - lost - gained]))


def _lost_to(outcomes: Outcomes, broken: np.ndarray) -> pd.DataFrame:
    present = np.unique(outcomes.truth[outcomes.truth != NOTHING])
    columns = outcomes.names + [ABSTAINED] * bool((outcomes.new[broken] == NOTHING).any())
    went = np.zeros((len(present), len(columns)), dtype=int)
    np.add.at(went, (np.searchsorted(present, outcomes.truth[broken]), outcomes.new[broken]), 1)
    return pd.DataFrame(went, index=pd.Index(outcomes.names)[present], columns=columns)


def _classes(table: pd.DataFrame, outcomes: Outcomes, lost_to: pd.DataFrame, metric: str) -> Groups:
    truth, old, new = outcomes.truth, outcomes.old, outcomes.new
    cells = [
        np.bincount(said[rows & (truth != NOTHING) & (said != NOTHING) & right], minlength=len(outcomes.names))
        for said, rows in ((old, old == new), (old, old != new), (new, old != new))
        for right in (said == truth, said != truth)
    ]
    counts = np.stack(cells)[:, table.index]
    table = table.reset_index(drop=True).assign(**{"class": lost_to.index})
    table["lost_most_to"] = np.where(table["lost"] > 0, lost_to.idxmax(axis=1), "")
    table["recall_before"], table["recall_after"] = table["before"], table["after"]
    for when, made in (("before", precision.OLD), ("after", precision.NEW)):
        right, total = (counts * made * precision.RIGHT).sum(axis=0), (counts * made).sum(axis=0)
        table[f"precision_{when}"] = 100 * right / np.where(total > 0, total, np.nan)
    if metric == "recall":
        return _paired(table)
    before, after = table["precision_before"], table["precision_after"]
    return Groups(table.assign(before=before, after=after, change=after - before), precision, counts)


def _notes(outcomes: Outcomes, known: np.ndarray) -> list[str]:
    labelled, notes = outcomes.truth != NOTHING, []
    if pending := (~labelled).sum():
        notes.append(f"Samples left out because their label is pending: {pending:,}.")
    if added := (labelled & ~known).sum():
        notes.append(f"Samples of new classes, left out of the overall and slice figures: {added:,}.")
    old, new = (((said == NOTHING) & labelled).sum() for said in (outcomes.old, outcomes.new))
    if old or new:
        notes.append(f"Abstentions, counted as wrong: {old:,} by the old model and {new:,} by the new one.")
    for which, said in (("old", outcomes.old), ("new", outcomes.new)):
        if _like_chance(outcomes.truth[known], said[known], len(outcomes.names)):
            notes.append(
                f"The {which} model is no better than chance. If that is a surprise, its rows may be out of order."
            )
    if np.array_equal(outcomes.old, outcomes.new):
        notes.append("The two models agree on every sample. If they should differ, check where each column came from.")
    return notes


def _like_chance(truth: np.ndarray, said: np.ndarray, classes: int) -> bool:
    """Whether shuffling the predictions could well give this accuracy: Cohen's kappa, with its null variance."""
    p, q = (np.bincount(codes[codes != NOTHING], minlength=classes) / len(truth) for codes in (truth, said))
    chance = float(p @ q)
    error = np.sqrt(max(chance + chance**2 - float((p * q) @ (p + q)), 0) / len(truth))
    return bool(p.max() < 1 and (truth == said).mean() - chance <= min(3 * error, (1 - chance) / 2) + 1e-9)
