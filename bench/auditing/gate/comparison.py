"""Test the changes between two models, and gather the verdicts in an audit."""

import logging

import numpy as np
import pandas as pd

from bench.auditing.gate.counting import Counter, Outcomes
from bench.auditing.gate.cuts import is_cut_made_up, with_fair_cut
from bench.auditing.gate.result import Audit
from bench.auditing.gate.verdicts import FELL, HELD, INCONCLUSIVE, Z_95, Rules, Tests, judge, worst_first
from bench.core.errors import InputError
from bench.metrics.falls import pr_auc, ranking, recall
from bench.metrics.falls.chance import answers_like_chance, ranks_like_chance
from bench.metrics.log import UNKNOWN

log = logging.getLogger(__name__)
ABSTAINED = "(abstained)"
FIGURES = ["support", "before", "after", "change", "low", "high"]
VERDICTS = ["p", "p_holm", "flagged", "verdict", "needed", "suspect"]
AREAS = ("ranking", "pr_auc")
WIPED_SUPPORT, WIPED_LOST = 8, 4  # with fewer, a hard class loses its few right samples by chance


def compare(outcomes: Outcomes, rules: Rules) -> Audit:
    audit = compare_quietly(outcomes, rules)
    for note in audit.notes:
        log.warning("%s", note)
    return audit


def compare_quietly(outcomes: Outcomes, rules: Rules) -> Audit:
    outcomes = with_fair_cut(outcomes, rules)
    counter, label = Counter(outcomes, rules), outcomes.old.label
    if not counter.known.any():
        raise InputError("Every sample is of a new class, so nothing can be compared. Add samples of the old classes.")
    measured = {"recall": counter.accuracy(label, counter.labelled), "precision": counter.precision()}
    ranks, precision_areas = counter.areas(ranking.compared), counter.areas(pr_auc.compared)
    if ranks and precision_areas:
        measured |= {"ranking": ranks, "pr_auc": precision_areas}
    tested = _chosen(measured, rules.metric)
    if is_cut_made_up(outcomes, rules) and _ranks_better(measured):  # one class's loss is then the other's gain
        tested = {name: tests for name, tests in tested.items() if name in AREAS}
    whole = counter.accuracy(np.zeros(len(label), dtype=int), counter.known)
    overall, *judged, per_slice = judge(whole, tested, _slices(counter, outcomes), rules)
    # Unlike a small class, overall accuracy is suspect whenever a large fall is observed and not ruled out.
    overall["suspect"] |= (overall["verdict"] == INCONCLUSIVE) & (overall["change"] < -rules.large)

    tests = pd.concat(judged, keys=tested, names=["metric", "position"]).reset_index()
    tests["class"] = np.array(outcomes.old.classes, dtype=object)[tests["position"]]
    tests.loc[tests["position"].isin(counter.added), ["verdict", "needed", "suspect"]] = HELD, np.nan, False
    broken = np.flatnonzero(counter.was_right & ~counter.is_right)
    lost_to = _lost_to(outcomes, broken)
    return Audit(
        _per_class(tests, measured, lost_to, rules),
        lost_to,
        float(overall["before"][0]),
        float(overall["after"][0]),
        rules.threshold,
        rules.alpha,
        overall=overall.iloc[0].rename(None),
        per_slice=per_slice,
        per_test=tests[["class", "metric", *FIGURES, *VERDICTS]],
        broken=outcomes.old.row[broken],
        metric=rules.metric,
        budget=outcomes.budget,
        alerted=outcomes.alerted,
        large_fall=rules.large,
        pending=int((~counter.labelled).sum()),
        at_chance=_at_chance(outcomes, counter.known, ranks),
        notes=outcomes.notes + _notes(outcomes, counter),
    )


def _chosen(measured: dict[str, Tests], metric: str) -> dict[str, Tests]:
    if metric == "all":  # a class that a model never predicts has no precision, and its recall tells of it
        return {name: tests.only(tests.table["change"].notna().to_numpy()) for name, tests in measured.items()}
    if metric not in measured:
        raise InputError(f"The metric {metric} needs both models' scores, and samples of two classes. Add them.")
    return {metric: measured[metric]}


def _ranks_better(measured: dict[str, Tests]) -> bool:
    areas = (measured[name] for name in AREAS if name in measured)
    return any((ranking.least_drop(tests.against_a_large_fall, Z_95) > 0).all() for tests in areas)


def _slices(counter: Counter, outcomes: Outcomes) -> Tests:
    tables, counts, effects = [], [np.empty((3, 0))], [np.empty((2, 0))]
    for column, values in outcomes.old.slices.items():
        values = pd.Categorical(values)
        tests = counter.accuracy(values.codes, counter.known)
        tables.append(tests.table.assign(column=column, value=values.categories[tests.table.index]))
        counts.append(tests.counts)
        effects.append(tests.effects)
    figures = ["support", "before", "after", "change", "lost", "gained"]
    none = pd.DataFrame(columns=figures, dtype=float).assign(column="", value="")
    table = pd.concat(tables or [none], ignore_index=True)[["column", "value", *figures]]
    return Tests(table, recall, np.hstack(counts), np.hstack(effects))


def _lost_to(outcomes: Outcomes, broken: np.ndarray) -> pd.DataFrame:
    label, said, names = outcomes.new.label, outcomes.new.prediction[broken], outcomes.new.classes
    present = np.unique(label[label != UNKNOWN])
    columns = [*names, ABSTAINED] if (said == UNKNOWN).any() else names
    went = np.zeros((len(present), len(columns)), dtype=int)
    np.add.at(went, (np.searchsorted(present, label[broken]), said), 1)
    return pd.DataFrame(went, index=pd.Index(names)[present], columns=columns)


def _per_class(tests: pd.DataFrame, measured: dict[str, Tests], lost_to: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """A row for each class: the figures of the first tested metric, and the verdict of its worst test."""
    recalls = measured["recall"].table
    first = tests[tests["metric"] == tests["metric"][0]].set_index("position")
    worst = worst_first(tests).drop_duplicates("position").set_index("position").reindex(recalls.index)
    table = first[FIGURES].reindex(recalls.index).assign(**recalls[["support", "lost", "gained"]])
    table.insert(0, "class", lost_to.index)
    table["lost_most_to"] = np.where(table["lost"] > 0, lost_to.idxmax(axis=1), "")
    table[["p", "p_holm"]] = first[["p", "p_holm"]]

    table["flagged"] = worst["verdict"] == FELL
    suspect = (worst["suspect"].eq(True) | _is_wiped_out(recalls, rules)) & ~table["flagged"]
    table["verdict"] = worst["verdict"].fillna(HELD).mask(suspect, INCONCLUSIVE)
    needed = tests.groupby("position")["needed"].max().reindex(recalls.index)
    table["needed"] = needed.mask(suspect, worst["needed"]).mask(table["flagged"])
    table["suspect"] = suspect
    for metric, own in measured.items():
        table[[f"{metric}_before", f"{metric}_after"]] = own.table[["before", "after"]]
    return table.reset_index(drop=True)


def _is_wiped_out(recalls: pd.DataFrame, rules: Rules) -> pd.Series:
    """Whether each class has lost all of its recall. That is suspect even where the test cannot show a fall."""
    has_lost_all = (recalls["after"] == 0) & (recalls["before"] > rules.threshold)
    is_too_large_for_chance = (recalls["support"] >= WIPED_SUPPORT) & (recalls["lost"] >= WIPED_LOST)
    return has_lost_all & is_too_large_for_chance


def _at_chance(outcomes: Outcomes, known: np.ndarray, ranks: Tests | None) -> list[str]:
    """Which models are no better than chance. One that never predicts a rare class is not, if it ranks it well."""
    found = []
    for which, own, when in (("old", outcomes.old, "before"), ("new", outcomes.new, "after")):
        if not answers_like_chance(own.label[known], own.prediction[known], len(own.classes)):
            continue
        if ranks is None or ranks_like_chance(ranks.table[when] / 100, ranks.table["support"], ranks.table["rest"]):
            found.append(which)
    return found


def _notes(outcomes: Outcomes, counter: Counter) -> list[str]:
    labelled, notes = counter.labelled, []
    if pending := (~labelled).sum():
        notes.append(f"Samples left out because their label is pending: {pending:,}.")
    if added := (labelled & ~counter.known).sum():
        notes.append(f"Samples of new classes, left out of the other classes', overall and slice figures: {added:,}.")
    old, new = (((own.prediction == UNKNOWN) & labelled).sum() for own in (outcomes.old, outcomes.new))
    if old or new:
        notes.append(f"Abstentions, counted as wrong: {old:,} by the old model and {new:,} by the new one.")
    same_scores = not outcomes.scores or np.array_equal(outcomes.scores[0].values, outcomes.scores[1].values)
    if same_scores and np.array_equal(outcomes.old.prediction, outcomes.new.prediction):
        notes.append("The two models agree on every sample. If they should differ, check where each column came from.")
    return notes
