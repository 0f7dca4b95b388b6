"""Every metric of a run, once. An entry's class says what its formula reads, and so when it is computed."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import partial
from typing import TypeVar

import numpy as np

from bench.metrics import counts, decisions, history, recall, scores

PERCENT, UNBOUNDED, ANY = (0, 100), (0, math.inf), (-math.inf, math.inf)
LONG_TAIL = "three classes or more, of unequal size"


class IntervalRule(Enum):
    """How an interval is made where the scored rows are a sample. Elsewhere each is over seeds alone."""

    JACKKNIFE = auto()  # over blocks of rows, and seeds
    CHANGE = auto()  # from the variance of a gap between two recalls, and seeds
    SEEDS = auto()  # it owes nothing to the rows
    NONE = auto()  # no sound one is known


@dataclass(frozen=True)
class Metric:
    name: str  # of its column
    _: KW_ONLY
    title: str = ""  # where the name does not read well in a sentence
    higher_is_better: bool = True
    can_rank: bool = False  # whether it may be `report.metric`
    needs: str = "labelled rows"  # without which a run has no value
    interval: IntervalRule = IntervalRule.JACKKNIFE
    bounds: tuple[float, float] = PERCENT
    digits: int = 1

    @property
    def spoken(self) -> str:
        return self.title or self.name.replace("_", " ")

    @property
    def is_in_percent(self) -> bool:
        return self.bounds[1] < math.inf


@dataclass(frozen=True)
class OfCounts(Metric):
    """A metric of counts by class. The report computes it at every checkpoint."""

    formula: Callable[[counts.Counts], np.ndarray]
    sticks_at_zero: bool = False  # where it then shows no error, and gets no interval


@dataclass(frozen=True)
class OfRecalls(Metric):
    """A metric of recalls. The report computes it at every checkpoint."""

    formula: Callable[[recall.Recalls], np.ndarray]
    _: KW_ONLY
    interval: IntervalRule = IntervalRule.NONE


@dataclass(frozen=True)
class OfHistory(Metric):
    """A metric of all checkpoints together, which the report computes."""

    formula: Callable[[history.History], float]
    _: KW_ONLY
    interval: IntervalRule = IntervalRule.NONE


@dataclass(frozen=True)
class OfWindows(Metric):
    """A metric of counts by window. The run computes and stores it."""

    formula: Callable[[counts.Counts], np.ndarray]
    _: KW_ONLY
    needs: str = "rows in time order"


@dataclass(frozen=True)
class OfScores(Metric):
    """A metric of probabilities. The run computes and stores it, since it does not keep them."""

    formula: Callable[[scores.Scores], np.ndarray]
    reach: float = 0  # of one class, between chance and perfect
    _: KW_ONLY
    needs: str = "two classes, and a learner that gives probabilities"


@dataclass(frozen=True)
class OfDecisions(Metric):
    """A metric of a budget or of costs. The run computes and stores it, since only the run knows them."""

    formula: Callable[[decisions.Decisions], np.ndarray]
    reach: float = 0  # as for the metrics of scores


@dataclass(frozen=True, kw_only=True)
class Fact(Metric):
    """A measurement that the engine records under this name, such as the seconds."""

    interval: IntervalRule = IntervalRule.SEEDS


# In the order of the columns.
_ENTRIES = (
    OfCounts("accuracy", counts.accuracy, can_rank=True),
    OfHistory("accuracy_before", history.accuracy_before),
    OfHistory("accuracy_change", history.accuracy_change, interval=IntervalRule.CHANGE, bounds=(-100, 100)),
    OfHistory("minority_change", history.minority_change, interval=IntervalRule.CHANGE, bounds=(-100, 100)),
    OfCounts("balanced_accuracy", counts.balanced_accuracy, can_rank=True),
    OfRecalls("worst_class", recall.worst_class, can_rank=True),
    OfRecalls("worst_subclass", recall.worst_subclass, can_rank=True),
    OfHistory("forgetting", history.mean_forgetting, higher_is_better=False, bounds=(-100, 100)),
    Fact("bytes", higher_is_better=False, bounds=UNBOUNDED),
    Fact("bytes_with_weights", higher_is_better=False, bounds=UNBOUNDED),
    Fact("flops", title="FLOPs", higher_is_better=False, bounds=UNBOUNDED),
    Fact("seconds", higher_is_better=False, bounds=UNBOUNDED),
    OfHistory("average_accuracy", history.average_accuracy, can_rank=True, needs="several checkpoints"),
    OfHistory("anytime_accuracy", history.anytime_accuracy, can_rank=True, needs="several checkpoints"),
    *(
        OfHistory(f"{name}_accuracy", partial(history.third_accuracy, third=third), can_rank=True, needs=LONG_TAIL)
        for third, name in enumerate(["head", "medium", "tail"])
    ),
    OfHistory("worst_accuracy", history.worst_accuracy),
    OfHistory("last_label_accuracy", history.last_label_accuracy),
    OfHistory("last_label_balanced", history.last_label_balanced),
    Fact("wrong_labels", higher_is_better=False),
    OfWindows("windowed_balanced", counts.windowed_balanced, title="windowed balanced accuracy", can_rank=True),
    OfCounts("g_mean", counts.g_mean, title="G-mean", can_rank=True, sticks_at_zero=True),
    OfCounts("kappa", counts.kappa, can_rank=True, needs="two classes", bounds=(-100, 100)),
    OfCounts("macro_f1", counts.macro_f1, title="macro F1", can_rank=True),
    OfScores("roc_auc", scores.roc_auc, title="ROC AUC", can_rank=True, reach=50),
    OfScores("pr_auc", scores.pr_auc, title="PR AUC", can_rank=True, reach=100),
    OfScores("log_loss", scores.log_loss, can_rank=True, higher_is_better=False, bounds=UNBOUNDED, digits=3),
    OfDecisions(
        "precision_at_budget", decisions.precision_at_budget, reach=100, can_rank=True, needs="decision=budget"
    ),
    OfDecisions(
        "cost", decisions.cost, can_rank=True, needs="decision=cost", higher_is_better=False, bounds=ANY, digits=3
    ),
)
METRICS: dict[str, Metric] = {metric.name: metric for metric in _ENTRIES}
Kind = TypeVar("Kind", bound=Metric)


def of_kind(kind: type[Kind]) -> list[Kind]:
    return [metric for metric in METRICS.values() if isinstance(metric, kind)]


def described(name: str) -> Metric:
    """The metric of a column. One that is not listed, such as a curve's, is a plain percentage."""
    return METRICS.get(name) or Metric(name)
