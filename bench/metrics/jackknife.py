"""The block jackknife: each metric of a log, computed again without each block of rows."""

from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np

from bench.metrics.blocks import TIME_BLOCKS, Blocks, cuts, windows
from bench.metrics.counts import Counts, count
from bench.metrics.decisions import Decisions, Stakes
from bench.metrics.log import PredictionLog
from bench.metrics.registry import OfCounts, OfDecisions, OfScores, OfWindows, of_kind
from bench.metrics.scores import Scores, ranked_classes
from bench.metrics.uncertainty import Estimate, Estimates

RULE_OF_THREE = 3  # what did not happen on n occasions may still have a chance of 3 / n


class Jackknife:
    """Jackknife estimates for the metrics of a log's labelled rows.

    >>> label = np.arange(200) % 2
    >>> log = PredictionLog(["a", "b"], np.arange(200), label, prediction=np.zeros_like(label))
    >>> Jackknife(log, in_time=False).estimates()["balanced_accuracy"]["row"].value
    50.0
    """

    def __init__(self, log: PredictionLog, in_time: bool, windowed: bool = False) -> None:
        self._windowed = windowed or in_time
        self._log = log = log.labelled()
        self._cuts = cuts(log.row, log.label, log.group, in_time)
        self._counts = {unit: self._count(blocks.of_row, blocks.count) for unit, blocks in self._cuts.items()}
        self._total = Counts(*(part.sum(axis=0) for part in next(iter(self._counts.values()))))
        self._rarest = int(np.where(self._total.support > 0, self._total.support, np.inf).argmin())

    def estimates(
        self, stored: Mapping[str, np.ndarray] | None = None, of_counts: Collection[str] | None = None
    ) -> dict[str, Estimates]:
        """The estimates of each metric.

        Those of scores come from `stored`, which holds what `left_out_scores` returned.

        `of_counts` names the metrics of counts that are wanted, if not all are.
        """
        counted = [metric for metric in of_kind(OfCounts) if of_counts is None or metric.name in of_counts]
        found: dict[str, Estimates] = {}
        for unit in self._cuts:
            for name, estimate in self._estimates(unit, stored or {}, counted):
                found.setdefault(name, {})[unit] = estimate
        return found

    def efficiency(self) -> np.ndarray:
        """For each class's recall, its effective sample size over its number of rows. It is 1 at most."""
        hits, support, _ = self._total
        recall, share = hits / np.maximum(support, 1), np.ones(len(support))
        for unit in self._cuts.keys() - {"row"}:
            counts, occasions = self._counts[unit], np.zeros(len(support))
            occasions[: len(self._cuts[unit].occasions)] = self._cuts[unit].occasions
            blocks = np.count_nonzero(counts.support, axis=0)
            scatter = ((counts.hits - recall * counts.support) ** 2).sum(axis=0) * blocks / np.maximum(blocks - 1, 1)
            with np.errstate(divide="ignore", invalid="ignore"):  # without scatter, each occasion counts once
                efficiency = np.where(scatter > 1e-9, hits * (1 - recall) / scatter, occasions / support)
                efficiency = np.where(blocks < TIME_BLOCKS / 2, np.fmin(efficiency, occasions / support), efficiency)
            share = np.fmin(share, efficiency)
        return share

    def _count(self, part: np.ndarray, parts: int) -> Counts:
        return count(self._log.label, self._log.prediction, part, (parts, len(self._log.classes)))

    def _estimates(
        self, unit: str, stored: Mapping[str, np.ndarray], counted: list[OfCounts]
    ) -> Iterator[tuple[str, Estimate]]:
        blocks, counts = self._cuts[unit], self._counts[unit]
        doubt = min(RULE_OF_THREE / blocks.occasions[self._rarest], 1)
        for of_counts in counted:
            estimate = self._estimate(of_counts.formula, counts, blocks, doubt)
            if estimate.least_half_width > 0 or not of_counts.sticks_at_zero:
                yield of_counts.name, estimate
        if self._windowed:
            by_window = self._count(blocks.of_row * TIME_BLOCKS + windows(len(self._log)), blocks.count * TIME_BLOCKS)
            by_window = Counts(*(part.reshape(blocks.count, TIME_BLOCKS, -1) for part in by_window))
            for of_windows in of_kind(OfWindows):
                yield of_windows.name, self._estimate(of_windows.formula, by_window, blocks, doubt)
        ranked = max(len(ranked_classes(self._total.support)), 1)
        for of_scores in of_kind(OfScores):
            if (key := f"left_out_{unit}_{of_scores.name}") in stored:
                values = stored[key]
                yield of_scores.name, Estimate.of(values[0], values[1:], blocks, of_scores.reach * doubt / ranked)
        for of_decisions in of_kind(OfDecisions):
            if (key := f"left_out_{unit}_{of_decisions.name}") in stored:
                values = stored[key]
                yield of_decisions.name, Estimate.of(values[0], values[1:], blocks, of_decisions.reach * doubt)

    def _estimate(
        self, metric: Callable[[Counts], np.ndarray], counts: Counts, blocks: Blocks, doubt: float
    ) -> Estimate:
        """One metric's estimate. `doubt` is the share of the rarest class that could have gone the other way unseen."""
        total = Counts(*(part.sum(axis=0) for part in counts))
        value = metric(total)
        left_out = metric(Counts(*(whole - part for whole, part in zip(total, counts, strict=True))))
        step = np.zeros(total.hits.shape)
        step[..., self._rarest] = doubt * total.support[..., self._rarest]
        hits = np.clip([total.hits - step, total.hits + step], 0, total.support)
        support = np.broadcast_to(total.support, hits.shape)
        otherwise = metric(Counts(hits, support, total.predicted + hits - total.hits))
        return Estimate.of(float(value), left_out, blocks, np.fmax.reduce(abs(otherwise - value), initial=0))


def left_out_scores(log: PredictionLog, in_time: bool) -> dict[str, np.ndarray]:
    """The jackknife values of the metrics of scores. A run stores these, and so need store no probability.

    Each holds a metric on all rows, and then without each block.
    """
    log, found = log.labelled(), {}
    if log.probabilities is None or not len(log):
        return {}
    for unit, blocks in cuts(log.row, log.label, log.group, in_time).items():
        scores = Scores(log.label, log.probabilities, blocks)
        for metric in of_kind(OfScores):
            if not np.isnan((values := metric.formula(scores))[0]):
                found[f"left_out_{unit}_{metric.name}"] = values
    return found


def left_out_decisions(log: PredictionLog, in_time: bool, stakes: Stakes) -> dict[str, np.ndarray]:
    """As `left_out_scores`, for the metrics of a decision rule."""
    log, found = log.labelled(), {}
    for unit, blocks in cuts(log.row, log.label, log.group, in_time).items():
        for metric in of_kind(OfDecisions):
            if not np.isnan((values := metric.formula(Decisions(log.label, log.prediction, stakes, blocks)))[0]):
                found[f"left_out_{unit}_{metric.name}"] = values
    return found
