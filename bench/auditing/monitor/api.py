"""Which class of a deployed classifier fell, since when, and what to do."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bench.auditing.monitor.alarms import Sample, answers_test, table_of
from bench.auditing.monitor.doubts import Doubts
from bench.auditing.monitor.late_labels import judge, with_predictions
from bench.auditing.monitor.mix import best_mix, predicted_mix
from bench.auditing.monitor.reading import Layout, Reading, log_cells, read_log
from bench.auditing.monitor.remedy import find_remedy
from bench.auditing.monitor.result import Monitoring
from bench.auditing.monitor.rules import Rules
from bench.auditing.monitor.watches import at_the_mix_of, confusion
from bench.auditing.outputs import listing
from bench.auditing.reading import as_argument
from bench.core.errors import worded
from bench.metrics.log import UNKNOWN, PredictionLog
from bench.metrics.recall import percent
from bench.tables.cells import Cells

logger = logging.getLogger(__name__)


@worded(as_argument)
def monitor(
    frame: Any,
    since: Any,
    *,
    threshold: float = 5.0,
    alpha: float = 0.05,
    budget: float | None = None,
    id: str | None = None,
    slices: str | Sequence[str] | None = None,
    time: str | None = None,
    label: str = "label",
    prediction: str = "prediction",
    classes: Sequence[Any] = (),
    day_first: bool | None = None,
    time_format: str | None = None,
    any_case: bool = False,
    allow_unmatched: bool = False,
) -> Monitoring:
    """Has a class fallen by more than `threshold` points, against the rows from before `since`?

    The frame has the columns `time`, `label` (empty until known) and `prediction`, or a column `p_CLASS` for each
    class. `slices` names further columns. docs/monitor.md has the rest.

    >>> log = pd.DataFrame({"time": range(1000), "label": ["cat", "dog"] * 500, "prediction": ["cat", "dog"] * 500})
    >>> log.loc[800:, "prediction"] = "cat"
    >>> monitor(log, since=500).alarms.query("metric == 'recall'")[["name", "began"]].to_numpy().tolist()
    [['dog', 801]]
    """
    names = [slices] if isinstance(slices, str) else list(map(str, () if slices is None else slices))
    spelling = day_first, allow_unmatched, list(map(str, classes)), time_format, any_case
    layout = Layout(time, label, prediction, names, *spelling, None if id is None else str(id))
    return monitor_cells(log_cells(frame), layout, since, Rules(threshold, alpha, budget))


def monitor_cells(cells: Cells, layout: Layout, since: Any, rules: Rules) -> Monitoring:
    whole = read_log(cells, layout, since)
    reading = whole.without_outages()
    log, cut, scores = reading.log, reading.cut, reading.scores
    assert log.time is not None
    answers, judgement = answers_test(whole.log, whole.cut, rules), judge(reading, rules)
    sample = judgement.sample
    predicted = predicted_mix(log, scores, cut, sample.of_classes["dispersion"].to_numpy(), rules.alpha)
    judgement = with_predictions(judgement, predicted)
    alarms = table_of([answers.alarm(), *judgement.alarms.to_numpy(object).tolist()])
    mix = best_mix(log, cut, predicted, rules.alpha, not judgement.alarms.empty, judgement.at_random)
    start = max(mix.start, int(log.time.searchsorted(alarms["began"].to_numpy().min()))) if len(alarms) else mix.start
    doubts = Doubts(whole, reading, judgement, answers, predicted, rules)
    per_slice = _per_slice(sample.log[: sample.cut], sample.log[sample.cut :], alarms)
    new_classes = _new_classes(log, cut)
    notes = _notes(whole, len(whole.log) - len(log), new_classes, per_slice)
    for note in notes:
        logger.warning("%s", note)
    return Monitoring(
        alarms=alarms,
        doubts=[] if len(alarms) else doubts.all(),
        inconclusive=[name for name in doubts.blind if name not in set(alarms["name"])],
        new_classes=new_classes,
        per_class=_per_class(sample, alarms),
        per_slice=per_slice,
        mix=mix.table,
        mix_since=log.time[mix.start] if len(mix.table) else None,
        mix_from=mix.source,
        misfits=mix.misfits,
        repair=find_remedy(log, scores, cut, start, mix.table) if scores and len(mix.table) else None,
        threshold=rules.threshold,
        alpha=rules.alpha,
        budget=rules.budget,
        reference_rows=whole.cut,
        later_rows=len(whole.log) - whole.cut,
        pending=int(np.count_nonzero(whole.log.label[whole.cut :] == UNKNOWN)),
        notes=notes,
        log=whole.log,
    )


def _new_classes(log: PredictionLog, cut: int) -> list[str]:
    """The classes that first appear after the reference, as a label or as a prediction."""
    labels, said = set(pd.unique(log.label[:cut])), set(pd.unique(log.prediction[:cut]))
    new = (set(pd.unique(log.label[cut:])) | (set(pd.unique(log.prediction[cut:])) - said)) - labels - {UNKNOWN}
    return [log.classes[at] for at in sorted(new)]


def _per_class(sample: Sample, alarms: pd.DataFrame) -> pd.DataFrame:
    reference, later = sample.log[: sample.cut], sample.log[sample.cut :]
    before, after = (confusion(part, slice(None)) for part in (reference, later))
    table = pd.DataFrame({"class": later.classes, "support_before": before.sum(axis=1), "support": after.sum(axis=1)})
    for when, counts in (("before", before), ("after", after)):
        table[f"recall_{when}"] = percent(counts.diagonal(), counts.sum(axis=1))
        table[f"precision_{when}"] = percent(counts.diagonal(), counts.sum(axis=0)[:-1])
    same_mix = at_the_mix_of(before, after)
    table["precision_at_old_mix"] = percent(same_mix.diagonal(), same_mix.sum(axis=0)[:-1]) if len(later) else np.nan
    table = table.join(sample.of_classes, on="class")
    table["flagged"] = table["class"].isin(alarms.loc[alarms["kind"] == "class", "name"])
    return table[table["support_before"] > 0].reset_index(drop=True)


def _per_slice(reference: PredictionLog, later: PredictionLog, alarms: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for column in later.slices:
        before, after = (
            pd.Series(100.0 * (part.label == part.prediction)).groupby(part.slices[column], observed=False)
            for part in (reference, later)
        )
        figures = pd.concat([before.size(), after.size(), before.mean(), after.mean()], axis=1)
        rows += [(column, *row) for row in figures.itertuples()]
    table = pd.DataFrame(rows, columns=["column", "value", "support_before", "support", "before", "after"])
    fell = alarms.loc[alarms["kind"] == "slice", "name"]
    return table.assign(flagged=(table["column"] + "=" + table["value"]).isin(fell))


def _notes(whole: Reading, in_outages: int, new_classes: list[str], per_slice: pd.DataFrame) -> list[str]:
    log, notes = whole.log, []
    if whole.repeats:
        notes.append(f"Rows that repeat an id, and are left out: {whole.repeats:,}.")
    if in_outages:
        notes.append(f"Rows in outages, which count only for the share of rows with a prediction: {in_outages:,}.")
    if unanswered := np.count_nonzero(log.prediction == UNKNOWN) - in_outages:
        notes.append(f"Rows without a prediction, which count as wrong: {unanswered:,}.")
    if new_classes:
        rows = np.count_nonzero(np.isin(log.label, [log.classes.index(name) for name in new_classes]))
        notes.append(
            f"New classes, which the reference lacks: {listing(new_classes)}. Rows with such a label, which are not "
            f"tested: {rows:,}. To watch them, set a later --since."
        )
    if len(new := per_slice[(per_slice["support_before"] == 0) & (per_slice["support"] > 0)]):
        names = (new["column"] + "=" + new["value"]).tolist()
        notes.append(f"Slices that the reference lacks, so that they cannot fall: {listing(names)}.")
    return notes
