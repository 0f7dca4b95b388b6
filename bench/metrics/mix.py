"""The mix of true classes behind unlabelled predictions, by black box shift estimation (Lipton et al., 2018).

If the model treats each class as it did in the reference, the shares of its answers are the reference's confusion
matrix times the mix. That is solved for the mix. Standard errors are by the delta method, and cover both samples.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from bench.metrics.falls.runs import dispersion

LEVEL = 0.001  # for a misfit, and for a change within the rows
MATERIAL = 1.25  # among many rows, a smaller factor is significant without mattering
PARTS = 50


@dataclass(frozen=True)
class Shift:
    """Estimates the class shares from counts of answers. A cell is a predicted class, perhaps split by confidence."""

    reference: np.ndarray  # (cells, classes): labelled answers. Every class has some
    later: np.ndarray  # (cells,)
    answer: np.ndarray  # (cells,): each cell's predicted class

    @cached_property
    def _confusion(self) -> np.ndarray:
        return self.reference / self.reference.sum(axis=0)

    @cached_property
    def _solver(self) -> np.ndarray:
        """The matrix (classes, cells) that maps the cells' shares to the classes'.

        It uses the predicted class alone.
        """
        by_answer = np.zeros((self.answer.max() + 1, self.reference.shape[1]))
        np.add.at(by_answer, self.answer, self._confusion)
        return np.linalg.pinv(by_answer, rcond=1e-9)[:, self.answer]

    @cached_property
    def shares(self) -> np.ndarray:
        """The estimated class shares. They are unbiased, so one may lie below 0.

        What the answers do not determine stays as in the reference.
        """
        before = self.reference / self.reference.sum()
        return before.sum(axis=0) + self._solver @ (self.later / self.later.sum() - before.sum(axis=1))

    @cached_property
    def is_told_apart(self) -> np.ndarray:
        """False for a class whose answers look like a blend of the others', as when it is never predicted."""
        return np.einsum("ij,ji->i", self._solver, self._confusion) > 0.99

    @cached_property
    def errors(self) -> np.ndarray:
        """The standard errors of the shares, for independent rows."""
        return self._standard_errors(self._solver)

    @cached_property
    def errors_if_steady(self) -> np.ndarray:
        """The standard errors of the shares' change, under the null that both samples have the reference's mix."""
        seen = self.reference.sum(axis=1) / self.reference.sum()
        variance = np.maximum(self._solver**2 @ seen - (self._solver @ seen) ** 2, 0)
        return np.sqrt(variance * (1 / self.reference.sum() + 1 / self.later.sum()))

    def misfits(self, dispersions: np.ndarray) -> np.ndarray:
        """The predicted classes whose answers no mix explains. `dispersions` has one for each."""
        z = -ndtri(LEVEL / (3 * len(self.later)))
        contrasts = np.eye(len(self.later)) - self._confusion @ self._solver
        seen = self.later / self.later.sum()
        excess = abs(contrasts @ seen)
        chance = (z * self._standard_errors(contrasts) + 1 / self.later.sum()) * np.sqrt(dispersions[self.answer])
        is_odd = (excess > chance) & (excess > seen * (1 - 1 / MATERIAL))
        classes = np.arange(len(self.shares))
        is_negative = self.is_told_apart & (self.shares < -z * self.errors * np.sqrt(dispersions[classes]))
        return np.union1d(self.answer[is_odd], classes[is_negative])

    def _standard_errors(self, weights: np.ndarray) -> np.ndarray:
        """The standard errors of `weights` times the cells' shares.

        One more sample of each class allows for answers that were not yet seen.
        """
        support, seen = self.reference.sum(axis=0), self.later / self.later.sum()
        confusion = (self.reference + 1 / len(self.later)) / (support + 1)
        of_later = (weights**2 @ seen - (weights @ seen) ** 2) / self.later.sum()
        of_reference = (weights**2 @ confusion - (weights @ confusion) ** 2) @ (self.shares**2 / support)
        return np.sqrt(np.maximum(of_later + of_reference, 0))


def answer_dispersions(prediction: np.ndarray, classes: int) -> np.ndarray:
    order = np.argsort(prediction.astype(np.int16), kind="stable")
    rows = np.split(order, np.bincount(prediction, minlength=classes).cumsum()[:-1])
    return np.array([dispersion(own, len(prediction)) for own in rows])


def start_of_last_mix(prediction: np.ndarray, dispersions: np.ndarray) -> int:
    """The first row after the clearest change in the shares of the answers, or 0. A tenth of the rows stays."""
    if len(prediction) < 10 * PARTS:
        return 0
    parts = np.array_split(prediction, PARTS)
    running = np.cumsum([np.bincount(part, minlength=len(dispersions)) for part in parts], axis=0)
    before, total = running[: PARTS * 9 // 10 - 1], running[-1]
    share = before.sum(axis=1, keepdims=True) / len(prediction)
    # Angles, since a rare answer's count is far from normal.
    gap = np.arcsin(np.sqrt((before + 3 / 8) / (total + 3 / 4))) - np.arcsin(np.sqrt(share))
    z = 2 * abs(gap) * np.sqrt(total / dispersions)
    factor = (before + 1) / (total - before + 1) * (1 - share) / share
    is_immaterial = abs(np.log(factor)) < np.log(MATERIAL)
    is_too_rare = total * np.minimum(share, 1 - share) < 5  # the usual least count for a normal approximation
    z[is_immaterial | is_too_rare] = 0
    if z.max() < -ndtri(LEVEL / (2 * z.size)):
        return 0
    return int(running[z.max(axis=1).argmax() + 1].sum())  # the part after the cut may still hold the old mix
