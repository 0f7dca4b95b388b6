"""The metrics that follow a run through its checkpoints, in percent. Undefined is NaN."""

from collections.abc import Mapping

import numpy as np

from bench.metrics.counts import Counts
from bench.metrics.recall import Recalls, by_class, defined_mean, forgetting, percent


class History:
    """From a run's stored counts. The first axis runs over checkpoints, after a row for how pre-training left it."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        class_of, confusion, self.shares = arrays["class_of"], arrays["confusion"], arrays["shares"]
        self.is_pretrained, self.in_time = "confusion_before" in arrays, "confusion_last_label" in arrays
        before = arrays["confusion_before"] if self.is_pretrained else np.zeros_like(confusion[0])
        first = Recalls.of(before[None], class_of)
        self.totals = first.then(Recalls.of(confusion, class_of))
        predicted = np.vstack([before.sum(axis=0, dtype=np.int64), confusion.sum(axis=1, dtype=np.int64)])
        self.total_counts = Counts(self.totals.class_hits, self.totals.class_support, predicted)
        self.arrived = np.vstack([np.zeros_like(class_of), arrays["arrived"]])
        seen = self.is_pretrained | (by_class(self.arrived, class_of) > 0)
        # Where there are tasks, forgetting is taken at their ends alone, however often the run was scored.
        counts = np.append(True, arrays.get("ends_task", np.ones(len(confusion), dtype=bool)))
        forgotten = forgetting(self.totals.classes[counts], seen[counts])
        self.forgotten = np.full(seen.shape[1], np.nan) if self.in_time else forgotten

        # Under test-then-train the stored counts add up along the stream, and a moment is each window alone.
        self.moments, self.moment_counts = self.totals, self.total_counts
        self.last_label: Recalls | None = None  # of repeating the latest label
        if self.in_time:
            self.moments = self.totals.windows()
            self.moment_counts = Counts(*(np.diff(part, axis=0, prepend=0) for part in self.total_counts))
            self.last_label = first.then(Recalls.of(arrays["confusion_last_label"], class_of))
        hits, support, _ = self.moment_counts
        self.seen_accuracy = percent(hits.sum(axis=1, where=seen), support.sum(axis=1, where=seen))


def accuracy_before(run: History) -> float:
    return run.totals.overall[0]


def accuracy_change(run: History) -> float:
    return run.totals.overall[-1] - run.totals.overall[0]


def minority_change(run: History) -> float:
    is_rare = (run.shares == run.shares.min()) & (run.shares < run.shares.max())
    return defined_mean((run.totals.subclasses[-1] - run.totals.subclasses[0])[is_rare])


def mean_forgetting(run: History) -> float:
    return defined_mean(run.forgotten)


def average_accuracy(run: History) -> float:
    return defined_mean(_along_the_stream(run))


def worst_accuracy(run: History) -> float:
    return np.fmin.reduce(_along_the_stream(run))


def last_label_accuracy(run: History) -> float:
    return run.last_label.overall[-1] if run.last_label else np.nan


def last_label_balanced(run: History) -> float:
    return defined_mean(run.last_label.classes[-1]) if run.last_label else np.nan


def _along_the_stream(run: History) -> np.ndarray:
    """One checkpoint makes no course."""
    return run.seen_accuracy[1:] if len(run.seen_accuracy) > 2 else np.array([np.nan])
