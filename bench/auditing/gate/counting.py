"""Count what changed between two models' answers, for the tests of accuracy, precision and ranking."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bench.auditing.gate.verdicts import Rules, Tests
from bench.auditing.scores import Scores
from bench.metrics.falls import precision, ranking, recall
from bench.metrics.falls.groups import Influence, design_effects
from bench.metrics.log import UNKNOWN, PredictionLog


@dataclass(frozen=True)
class Outcomes:
    """Two models' logs of the same rows, which differ only in their predictions."""

    old: PredictionLog
    new: PredictionLog
    scores: tuple[Scores, Scores] | None = None  # as given, since large logits would round to equal probabilities
    new_classes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cut_from: tuple[Scores | None, Scores | None] = (None, None)  # of a model that gave scores, and no predictions
    budget: float | None = None  # the share of the rows that both flag, where the gate has seen to that
    alerted: str | None = None  # the class that they flag

    def only(self, rows: np.ndarray) -> "Outcomes":
        def of(scores: Scores) -> Scores:
            return Scores(scores.values[rows], scores.classes)

        old, new = (own and of(own) for own in self.cut_from)
        scores = self.scores and (of(self.scores[0]), of(self.scores[1]))
        return replace(self, old=self.old[rows], new=self.new[rows], scores=scores, cut_from=(old, new))


class Counter:
    """Makes the tests' tables. A table of classes is indexed by their positions in the logs."""

    def __init__(self, outcomes: Outcomes, rules: Rules) -> None:
        self._outcomes, self._nulls = outcomes, [rules.threshold / 100, rules.large / 100]
        self._log = log = outcomes.old
        self.labelled = log.label != UNKNOWN
        self.added = [log.classes.index(name) for name in outcomes.new_classes]
        self.known = self.labelled & ~np.isin(log.label, self.added)  # a new class's gain would hide a fall of the rest
        self.was_right = self.labelled & (log.prediction == log.label)
        self.is_right = self.labelled & (outcomes.new.prediction == log.label)

    def accuracy(self, part: np.ndarray, rows: np.ndarray) -> Tests:
        """A test for each value of `part` that occurs among the marked rows."""
        part, was_right, is_right = part[rows].astype(np.int64), self.was_right[rows], self.is_right[rows]
        size = part.max() + 1
        support = np.bincount(part)
        right, lost, gained = (
            np.bincount(part[marked], minlength=size)
            for marked in (was_right, was_right & ~is_right, is_right & ~was_right)
        )
        shares = {"before": right, "after": right - lost + gained, "change": gained - lost}
        percent = {name: 100 * count / np.maximum(support, 1) for name, count in shares.items()}
        table = pd.DataFrame({"support": support, **percent, "lost": lost, "gained": gained})
        effects = np.ones((2, size))
        if self._log.group is not None:
            influence = recall.influence(part, was_right, is_right)
            effects = design_effects(influence, self._groups(rows), self._nulls)
        return Tests(table, recall, np.stack([lost, gained, support - lost - gained]), effects).only(support > 0)

    def precision(self) -> Tests:
        """A test for each class that has samples."""
        label, old, new = self._log.label, self._log.prediction, self._outcomes.new.prediction
        size = len(self._log.classes)
        rows = self.known | (self.labelled & np.isin(new, self.added))
        label, old, new = label[rows], np.where(self.known, old, UNKNOWN)[rows], new[rows]
        counts = precision.counts_of(label, old, new, size)
        before, after = 100 * precision.observed(counts)
        support = np.bincount(self._log.label[self.labelled], minlength=size)
        table = pd.DataFrame({"support": support, "before": before, "after": after, "change": after - before})
        effects = np.ones((2, size))
        if self._log.group is not None:
            effects = design_effects(precision.influence(label, old, new, size), self._groups(rows), self._nulls)
        return Tests(table, precision, counts, effects).only(support > 0)

    def areas(self, compared: Callable[..., tuple[float, float, Influence]]) -> Tests | None:
        """A test of the area under a curve for each class that both models score. Of two classes, for the rarer."""
        if not (scores := self._outcomes.scores):
            return None
        rows = self.known & scores[0].is_scored & scores[1].is_scored
        label, names = self._log.label[rows], self._log.classes
        support = np.bincount(label, minlength=len(names))
        shared = set(scores[0].classes) & set(scores[1].classes)
        tested = [at for at, name in enumerate(names) if name in shared and 0 < support[at] < len(label)]
        if not tested:
            return None
        if all(len(own.classes) == 2 for own in scores):
            tested = [min(reversed(tested), key=lambda at: support[at])]
        groups = None if self._log.group is None else self._groups(rows)
        areas, counts, effects = [], [], []
        for at in tested:
            before, after, influence = compared(label == at, *(own.strength(names[at])[rows] for own in scores))
            areas.append([100 * before, 100 * after])
            counts.append(ranking.counts_of(influence))
            effects.append(np.ones((2, 1)) if groups is None else design_effects(influence, groups, self._nulls))
        table = pd.DataFrame(areas, tested, ["before", "after"])
        table = table.assign(support=support[tested], rest=len(label) - support[tested])
        table["change"] = table["after"] - table["before"]
        return Tests(table, ranking, np.transpose(counts), np.hstack(effects))

    def _groups(self, rows: np.ndarray) -> np.ndarray:
        assert self._log.group is not None
        return pd.factorize(self._log.group[rows])[0]
