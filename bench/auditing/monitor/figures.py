"""Each class over time, with its alarms."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure as Canvas

from bench.auditing.monitor.doubts import METRICS
from bench.auditing.monitor.evidence import MonitorEvidence
from bench.auditing.monitor.wording import worst_classes
from bench.metrics.log import UNKNOWN
from bench.report.document import Figure
from bench.report.style import COLOURS, MOST_PANELS, note_cuts, panels, short

MOST_POINTS, ROWS_PER_POINT = 40, 40
ALARM = "#b2182b"


def figures(result: MonitorEvidence) -> list[Figure]:
    grey = "The reference is grey."
    marks = "An alarm's red band runs from when the fall probably began to when it was raised."
    return [
        Figure("over_time", "Recall and precision", partial(_draw, result, False), f"{grey} {marks}"),
        Figure("predicted", "Share of the predictions", partial(_draw, result, True), f"{grey} No label is needed."),
    ]


def _draw(result: MonitorEvidence, of_predictions: bool) -> Canvas:
    log, names = result.log, worst_classes(result)["class"]
    assert log.time is not None
    canvas, axes = panels(min(len(names), MOST_PANELS), 4.2, 2.4, sharex=True, sharey=not of_predictions)
    for axis, name in zip(axes, names, strict=False):
        is_class, is_said = (values == log.classes.index(name) for values in (log.label, log.prediction))
        axis.axvspan(log.time[0], log.time[result.reference_rows - 1], color="#eceef1", zorder=0, label="reference")
        if of_predictions:
            axis.plot(*_curve(log.time, is_said), color=COLOURS[0], label="predicted")
            axis.set_ylim(bottom=0)
        else:
            judged = is_said & (log.label != UNKNOWN)
            axis.plot(*_curve(log.time[is_class], is_said[is_class]), ".-", color=COLOURS[0], label="recall")
            axis.plot(*_curve(log.time[judged], is_class[judged]), ".-", color=COLOURS[1], label="precision")
            axis.set_ylim(-2, 102)
            _mark(axis, result.alarms[(result.alarms["kind"] == "class") & (result.alarms["name"] == name)])
        axis.set(title=short(name, 40), ylabel="percent")
        axis.tick_params(labelbottom=True)
        if log.time.dtype.kind == "M":
            locator = AutoDateLocator(minticks=3, maxticks=7)
            axis.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
        else:
            axis.locator_params(axis="x", nbins=4)
    handles = {label: handle for axis in axes for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)}
    canvas.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=len(handles), frameon=False)
    note_cuts(canvas, classes=(len(axes), len(names)))
    return canvas


def _curve(time: np.ndarray, is_hit: np.ndarray) -> tuple[np.ndarray, list[float]]:
    """The middle and the percentage of hits of equally many rows at a time."""
    if not len(time):
        return time, []
    parts = np.array_split(np.arange(len(time)), np.clip(len(time) // ROWS_PER_POINT, 1, MOST_POINTS))
    return time[[rows[len(rows) // 2] for rows in parts]], [100 * is_hit[rows].mean() for rows in parts]


def _mark(axis: Axes, alarms: pd.DataFrame) -> None:
    for alarm in alarms.itertuples():
        axis.axvspan(alarm.began, alarm.raised, color=ALARM, alpha=0.15, linewidth=0)
        style = "-" if alarm.metric == "recall" else "--"
        axis.axvline(
            alarm.raised, color=ALARM, linestyle=style, label=f"alarm on {METRICS.get(alarm.metric, alarm.metric)}"
        )
