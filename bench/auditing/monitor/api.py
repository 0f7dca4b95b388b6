"""Which class of a deployed classifier fell, since when, and what to do."""

import logging
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from bench.auditing.monitor.alarms import at_the_mix_of, confusion, find_alarms
from bench.auditing.monitor.mix import estimate_mix
from bench.auditing.monitor.reading import Layout, log_cells, read_log, reference_rows
from bench.auditing.monitor.remedy import find_remedy
from bench.auditing.monitor.result import Monitoring
from bench.auditing.outputs import some
from bench.auditing.reading import as_argument
from bench.core.errors import worded
from bench.core.options import checked
from bench.metrics.falls.chance import answers_like_chance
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
    layout = Layout(
        time, label, prediction, names, day_first, allow_unmatched, list(map(str, classes)), time_format, any_case
    )
    return monitor_cells(log_cells(frame), layout, since, threshold, alpha)


def monitor_cells(cells: Cells, layout: Layout, since: Any, threshold: float, alpha: float) -> Monitoring:
    checked("threshold", threshold, Annotated[float, Field(ge=0, lt=100)])
    checked("alpha", alpha, Annotated[float, Field(gt=0, lt=1)])
    log, scores = read_log(cells, layout)
    assert log.time is not None
    cut = reference_rows(log, since)
    alarms, of_classes = find_alarms(log, cut, threshold, alpha)
    mix = estimate_mix(log, scores, cut, of_classes["dispersion"].to_numpy(), alpha, has_fallen=not alarms.empty)
    start = max(mix.start, int(log.time.searchsorted(alarms["began"].to_numpy().min()))) if len(alarms) else mix.start
    reference, later = log[:cut].labelled(), log[cut:].labelled()
    per_slice = _per_slice(reference, later, alarms)
    notes = _notes(log, reference, per_slice)
    for note in notes:
        logger.warning("%s", note)
    return Monitoring(
        alarms=alarms,
        per_class=_per_class(reference, later, alarms, of_classes),
        per_slice=per_slice,
        mix=mix.table,
        mix_since=log.time[mix.start] if len(mix.table) else None,
        mix_from=mix.source,
        misfits=mix.misfits,
        repair=find_remedy(log, scores, cut, start, mix.table) if scores and len(mix.table) else None,
        threshold=threshold,
        alpha=alpha,
        reference_rows=cut,
        later_rows=len(log) - cut,
        pending=len(log) - cut - len(later),
        notes=notes,
        log=log,
    )


def _per_class(
    reference: PredictionLog, later: PredictionLog, alarms: pd.DataFrame, of_classes: pd.DataFrame
) -> pd.DataFrame:
    before, after = (confusion(part, slice(None)) for part in (reference, later))
    table = pd.DataFrame({"class": later.classes, "support_before": before.sum(axis=1), "support": after.sum(axis=1)})
    for when, counts in (("before", before), ("after", after)):
        table[f"recall_{when}"] = percent(counts.diagonal(), counts.sum(axis=1))
        table[f"precision_{when}"] = percent(counts.diagonal(), counts.sum(axis=0)[:-1])
    same_mix = at_the_mix_of(before, after)
    table["precision_at_old_mix"] = percent(same_mix.diagonal(), same_mix.sum(axis=0)[:-1]) if len(later) else np.nan
    table = table.join(of_classes, on="class")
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


def _notes(log: PredictionLog, reference: PredictionLog, per_slice: pd.DataFrame) -> list[str]:
    notes = []
    if unanswered := (log.prediction == UNKNOWN).sum():
        notes.append(f"Rows without a prediction, which count as wrong: {unanswered:,}.")
    if answers_like_chance(reference.label, reference.prediction, len(log.classes)):
        notes.append("In the reference the model is no better than chance. Check that each label is in its own row.")
    if len(new := per_slice[(per_slice["support_before"] == 0) & (per_slice["support"] > 0)]):
        names = (new["column"] + "=" + new["value"]).tolist()
        notes.append(f"Slices that the reference lacks, so that they cannot fall: {some(names)}.")
    return notes
