"""How well one class stands out in each stretch of a log, with all classes as frequent as in a reference.

Scores are compared only within a stretch. So neither a moved mix nor a new scale of the scores changes a figure.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

OWN_ROWS = 25  # of the class in a stretch: fewer bias its PR-AUC upwards, and more delay an alarm


@dataclass(frozen=True, eq=False)
class Stretches:
    """A log's labelled rows, cut into consecutive stretches. Every class among them has some `support`."""

    label: np.ndarray
    stretch: np.ndarray  # of each row, rising from 0
    at: int  # the class
    support: np.ndarray  # of each class, in the reference

    @staticmethod
    def of(label: np.ndarray, at: int, support: np.ndarray, own_rows: int) -> "Stretches":
        """Cut the rows after every `own_rows` rows of the class. The rows after the last cut join the last stretch."""
        is_class = label == at
        last = max(int(is_class.sum()) // own_rows - 1, 0)
        return Stretches(label, np.minimum((is_class.cumsum() - is_class) // own_rows, last), at, support)

    @cached_property
    def weight(self) -> np.ndarray:
        """Each row's weight. Within a stretch, a class's weights add up to its share of the reference."""
        cell = self.stretch * len(self.support) + self.label
        return (self.support / self.support.sum())[self.label] / np.bincount(cell)[cell]

    def areas(self, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row of the class: the precision at its score, and the share of the rest that scores lower.

        Their means are the areas under the precision-recall curve and the ROC curve.
        """
        is_class = self.label == self.at
        lowest = np.full(self.stretch.max(initial=0) + 1, np.inf)
        np.minimum.at(lowest, self.stretch[is_class], score[is_class])
        rows = np.flatnonzero(score >= lowest[self.stretch])  # no other row matters, and sorting is slow
        rows = rows[np.lexsort((-score[rows], self.stretch[rows]))]
        stretch, ranked, is_own = self.stretch[rows], score[rows], is_class[rows]
        is_new = np.append(True, (stretch[1:] != stretch[:-1]) | (ranked[1:] != ranked[:-1]))[: len(rows)]
        ties, tie = np.append(np.flatnonzero(is_new), len(rows)), is_new.cumsum()[is_own] - 1
        first, above, reaching = stretch.searchsorted(stretch[is_own]), ties[tie], ties[tie + 1]
        own, rest = (np.append(0, (self.weight[rows] * side).cumsum()) for side in (is_own, ~is_own))
        hits, false_alarms = own[reaching] - own[first], rest[reaching] - rest[first]
        ahead = (false_alarms + rest[above] - rest[first]) / 2 / (1 - self.support[self.at] / self.support.sum())
        in_time = np.argsort(rows[is_own])
        return (hits / (hits + false_alarms))[in_time], (1 - ahead)[in_time]

    def alerts(self, score: np.ndarray, share: float) -> np.ndarray:
        """Which rows make up the best-scored `share` of their stretch. Ties are broken by lot."""
        order = np.lexsort((np.random.default_rng(0).random(len(score)), -score, self.stretch))
        spent = np.append(0, self.weight[order].cumsum())
        halfway = (spent[1:] + spent[:-1]) / 2 - spent[self.stretch.searchsorted(self.stretch)]
        return (halfway <= share)[np.argsort(order)]

    def predicted(self, is_said: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each stretch, the predictions of the class and the wrong ones. Its heaviest row counts as one."""
        heaviest = np.zeros(self.stretch.max(initial=-1) + 1)
        np.maximum.at(heaviest, self.stretch, self.weight)
        said = self.weight * is_said / heaviest[self.stretch]
        return np.bincount(self.stretch, said), np.bincount(self.stretch, said * (self.label != self.at))
