"""The metrics that follow a run through its checkpoints, in percent. Undefined is NaN."""

from collections.abc import Mapping

import numpy as np

from bench.metrics.counts import Counts
from bench.metrics.recall import Recalls, by_class, defined_mean, forgetting


class History:
    """A run's recalls and counts over time.

    The first axis has the state after pre-training, and then each checkpoint.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        class_of, confusion, self.shares = arrays["class_of"], arrays["confusion"], arrays["shares"]
        self.is_pretrained, self.in_time = "confusion_before" in arrays, "confusion_last_label" in arrays
        before = arrays["confusion_before"] if self.is_pretrained else np.zeros_like(confusion[0])
        first = Recalls.of(before[None], class_of)
        self.totals = first.then(Recalls.of(confusion, class_of))
        predicted = np.vstack([before.sum(axis=0, dtype=np.int64), confusion.sum(axis=1, dtype=np.int64)])
        self.total_counts = Counts(self.totals.class_hits, self.totals.class_support, predicted)
        self.arrived = np.vstack([np.zeros_like(class_of), arrays["arrived"]])
        # Where there are tasks, forgetting is taken at their ends alone, however often the run was scored.
        self.ends_task = np.append(True, arrays.get("ends_task", np.ones(len(confusion), dtype=bool)))
        self.class_rows = by_class(self.arrived[-1], class_of)
        if "has_domains" in arrays:  # every task has every class, so what arrives and is forgotten is a subclass
            seen = self.arrived > 0
            lost = forgetting(self.totals.subclasses[self.ends_task], seen[self.ends_task])
            forgotten = np.array([defined_mean(lost[class_of == one]) for one in range(len(self.class_rows))])
        else:
            seen_classes = self.is_pretrained | (by_class(self.arrived, class_of) > 0)
            forgotten = forgetting(self.totals.classes[self.ends_task], seen_classes[self.ends_task])
            seen = seen_classes[:, class_of]
        self.forgotten = np.full(len(forgotten), np.nan) if self.in_time else forgotten

        # Under test-then-train the stored counts add up along the stream, and a moment is each window alone.
        self.moments, self.moment_counts = self.totals, self.total_counts
        self.last_label: Recalls | None = None  # of repeating the latest label
        if self.in_time:
            self.moments = self.totals.windows()
            self.moment_counts = Counts(*(np.diff(part, axis=0, prepend=0) for part in self.total_counts))
            self.last_label = first.then(Recalls.of(arrays["confusion_last_label"], class_of))
        self.seen_accuracy = self.moments.accuracy_on(seen)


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
    """The mean over the ends of tasks, where there are tasks."""
    return defined_mean(run.seen_accuracy[run.ends_task][1:]) if len(run.seen_accuracy) > 2 else np.nan


def anytime_accuracy(run: History) -> float:
    """The area under the curve (Koh et al., 2022): a checkpoint stands for the samples since the one before."""
    accuracies, samples = _along_the_stream(run), np.diff(run.arrived.sum(axis=1))
    is_defined = ~np.isnan(accuracies)
    return np.average(accuracies[is_defined], weights=samples[is_defined]) if samples[is_defined].any() else np.nan


def thirds(class_rows: np.ndarray) -> np.ndarray:
    """Each class's third: 0 is the head, 1 the middle and 2 the tail. Of classes with as many rows, the first leads.

    >>> thirds(np.array([5, 500, 50, 40, 400, 4, 300])).tolist()
    [2, 0, 1, 1, 0, 2, 0]
    """
    return 3 * np.argsort(np.argsort(-class_rows, kind="stable")) // len(class_rows)


def third_accuracy(run: History, third: int) -> float:
    """The mean recall of a third's classes. Fewer than three classes, or equally common ones, have no thirds."""
    if len(run.class_rows) < 3 or np.ptp(run.class_rows) == 0:
        return np.nan
    return defined_mean(run.totals.classes[-1][thirds(run.class_rows) == third])


def worst_accuracy(run: History) -> float:
    return np.fmin.reduce(_along_the_stream(run))


def last_label_accuracy(run: History) -> float:
    return run.last_label.overall[-1] if run.last_label else np.nan


def last_label_balanced(run: History) -> float:
    return defined_mean(run.last_label.classes[-1]) if run.last_label else np.nan


def _along_the_stream(run: History) -> np.ndarray:
    """The accuracy on the classes seen, at each checkpoint. It is NaN for a run with a single one."""
    return run.seen_accuracy[1:] if len(run.seen_accuracy) > 2 else np.array([np.nan])
