"""From one stored run to its metrics and its rows in the tables."""

from typing import Any

import numpy as np

from bench.core.store import Record
from bench.metrics.counts import Counts
from bench.metrics.history import History
from bench.metrics.recall import Recalls
from bench.metrics.registry import (
    METRICS,
    Fact,
    OfCounts,
    OfDecisions,
    OfHistory,
    OfRecalls,
    OfScores,
    OfWindows,
    of_kind,
)

COUNTED = ["class_of", "shares", "arrived", "memory_counts", "confusion", "confusion_before", "confusion_last_label"]
COUNTED += ["ends_task", "has_domains"]
TablePart = dict[str, Any]  # one run's rows, by column


def measure(record: Record) -> tuple[dict[str, float], dict[str, TablePart]]:
    """A run's metrics, and its part of each table."""
    facts, arrays = record.facts, {name: record.arrays[name] for name in COUNTED if name in record.arrays}
    run = History(arrays)
    metrics, stored = dict.fromkeys(METRICS, np.nan), facts.get("metrics", {})
    metrics |= {metric.name: stored.get(metric.name, np.nan) for metric in (*of_kind(OfWindows), *of_kind(OfScores))}
    metrics |= {metric.name: stored.get(metric.name, np.nan) for metric in of_kind(OfDecisions)}
    metrics |= {metric.name: facts.get(metric.name, np.nan) for metric in of_kind(Fact)}
    metrics |= {metric.name: metric.formula(run) for metric in of_kind(OfHistory)}
    metrics |= {name: values[-1] for name, values in _at_checkpoints(run.total_counts, run.totals).items()}
    return metrics, _table_parts(run, facts, arrays)


def _table_parts(run: History, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> dict[str, TablePart]:
    scores, moments, arrived = run.totals, run.moments, run.arrived
    curves = _at_checkpoints(run.moment_counts, moments)
    repeated = run.last_label.windows().classes if run.last_label else np.full(moments.classes.shape, np.nan)
    names, subclass_names = (np.array(facts[key], dtype=object) for key in ("class_names", "subclass_names"))
    kinds = {"class": names[arrays["class_of"]], "subclass": subclass_names}
    shown = slice(0 if run.is_pretrained else 1, None)
    times = {"checkpoint": np.arange(len(arrived))[shown], "samples": arrived.sum(axis=1)[shown]}
    curves = {"accuracy": curves["accuracy"], "seen_accuracy": run.seen_accuracy, **curves}
    return {
        "per_class": {
            "class": names,
            "support": scores.class_support[-1],
            "accuracy": scores.classes[-1],
            "accuracy_before": scores.classes[0],
            "forgetting": run.forgotten,
            "in_stream": run.class_rows,
        },
        "per_subclass": {
            **kinds,
            "share": run.shares,
            "support": scores.subclass_support[-1],
            "accuracy": scores.subclasses[-1],
            "accuracy_before": scores.subclasses[0],
        },
        "memory": {**kinds, "count": arrays["memory_counts"], "in_stream": arrived[-1]},
        "curves": times | {name: values[shown] for name, values in curves.items()},
        "class_curves": {
            **{name: np.repeat(values, len(names)) for name, values in times.items()},
            "class": np.tile(names, len(times["samples"])),
            "support": moments.class_support[shown].ravel(),
            "accuracy": moments.classes[shown].ravel(),
            "last_label": repeated[shown].ravel(),
        },
    }


def _at_checkpoints(counts: Counts, recalls: Recalls) -> dict[str, np.ndarray]:
    of_counts = {metric.name: metric.formula(counts) for metric in of_kind(OfCounts)}
    return of_counts | {metric.name: metric.formula(recalls) for metric in of_kind(OfRecalls)}
