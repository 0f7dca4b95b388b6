"""The tests for a model that raises alerts: its scores' PR-AUC and ranking, and precision that nears the base rate.

They leave out a class that has most of the rows. What it loses, the others lose too, and show it better.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from bench.auditing.monitor.watches import Tolerances, Watch, confusion, precision_at, short_of_chance
from bench.auditing.scores import Scores
from bench.core.errors import InputError
from bench.metrics.falls.sequential import PlainSteps
from bench.metrics.falls.stretches import OWN_ROWS, Stretches
from bench.metrics.log import UNKNOWN, PredictionLog

AREAS = ("pr_auc", "ranking")  # as `Stretches.areas` gives them
FEWEST_OWN_ROWS = 5  # in the reference, to make a stretch
CLEAR_LEAD = 0.5  # of a recall over chance. With less, the recall may not show that precision falls to the base rate


@dataclass(frozen=True, eq=False)
class _Class:
    """One class among some rows of a labelled log, cut into stretches."""

    log: PredictionLog
    at: int
    early: np.ndarray  # rows of the reference
    late: np.ndarray

    @cached_property
    def support(self) -> np.ndarray:
        return np.bincount(self.log.label[self.early], minlength=len(self.log.classes))

    @property
    def base_rate(self) -> float:
        return self.support[self.at] / len(self.early)

    @property
    def is_watched(self) -> bool:
        fills_a_stretch, is_majority = self.support[self.at] >= FEWEST_OWN_ROWS, self.base_rate > 0.5
        return fills_a_stretch and not is_majority

    @property
    def step(self) -> int:
        return min(OWN_ROWS, int(self.support[self.at]))

    @cached_property
    def own(self) -> list[np.ndarray]:
        """The class's rows, of the reference and later."""
        return [rows[self.log.label[rows] == self.at] for rows in (self.early, self.late)]

    @cached_property
    def parts(self) -> list[tuple[np.ndarray, Stretches]]:
        """The reference, and the later rows up to the end of the last full stretch."""
        full = len(self.own[1]) // self.step * self.step
        late = self.late[self.late <= self.own[1][full - 1]] if full else self.late[:0]
        return [
            (rows, Stretches.of(self.log.label[rows], self.at, self.support, self.step)) for rows in (self.early, late)
        ]

    def area(self, which: int, score: np.ndarray, own: np.ndarray) -> float:
        """An area under a curve, in percent, on the span from the first to the last of the rows `own`."""
        rows = self.early if own[0] <= self.early[-1] else self.late
        rows = rows if len(own) == np.count_nonzero(self.log.label[rows] == self.at) else _span(rows, own)
        whole = Stretches(self.log.label[rows], np.zeros(len(rows), int), self.at, self.support)
        return 100 * float(whole.areas(score[rows])[which].mean())

    def precision(self, own: np.ndarray) -> float:
        rows = self.early if own[0] <= self.early[-1] else _span(self.late, own)
        return precision_at(self.at, self.log, len(self.early), rows)

    def watch(self, metric: str, steps: PlainSteps, tolerances: Tolerances, marked: np.ndarray, **rest: Any) -> Watch:
        name, (early, late) = self.log.classes[self.at], self.own
        return Watch("class", name, metric, steps, tolerances, early, late, self.step, (marked, len(early)), **rest)


def watch_scores(log: PredictionLog, scores: Scores, cut: int, tolerances: Tolerances) -> Iterator[Watch]:
    rows = np.flatnonzero(scores.is_scored[log.row])
    early, late = np.split(rows, [rows.searchsorted(cut)])
    late = late[np.isin(log.label[late], log.label[early])]
    for at, name in enumerate(log.classes):
        if name not in scores.classes or not (one := _Class(log, at, early, late)).is_watched:
            continue
        score = scores.strength(name)[log.row]
        before, after = (stretches.areas(score[rows]) for rows, stretches in one.parts)
        worst = np.flatnonzero(before[1] < np.quantile(before[1], 0.25))  # whose runs tell the dispersion
        for which, chance in enumerate([one.base_rate, 0.5]):
            lost, lead = 1 - after[which].reshape(-1, one.step), max(before[which].mean() - chance, 0)
            steps = PlainSteps(np.array([one.step]), lost.sum(axis=1), len(one.own[0]), (1 - before[which]).sum())
            own = short_of_chance(tolerances, lead) if AREAS[which] == "pr_auc" else tolerances
            yield one.watch(AREAS[which], steps, own, worst, figure=partial(one.area, which, score), lead=lead)


def watch_alerts(log: PredictionLog, cut: int, tolerances: Tolerances) -> Iterator[Watch]:
    """Tests of precision for classes of low recall, where it can fall to the base rate while no recall moves."""
    counts, early, late = confusion(log, slice(cut)), np.arange(cut), np.arange(cut, len(log))
    for at in np.flatnonzero(counts.diagonal()).tolist():
        if counts[at, at] / counts[at].sum() - counts[:, at].sum() / cut >= CLEAR_LEAD:
            continue
        one, said = _Class(log, at, early, late), counts[:, at].sum()
        if not one.is_watched or (lead := counts[at, at] / said - one.base_rate) <= 0:
            continue
        rows, stretches = one.parts[1]
        steps = PlainSteps(*stretches.predicted(log.prediction[rows] == at), said, said - counts[at, at])
        yield one.watch(
            "precision", steps, short_of_chance(tolerances, lead), early[:0], figure=one.precision, lead=lead
        )


def at_budget(log: PredictionLog, scores: Scores | None, cut: int, share: float) -> PredictionLog:
    """The log with new predictions: the rarer class for the best-scored share of rows, at the reference's mix."""
    support = np.bincount(log.label[:cut], minlength=len(log.classes))
    present = [at for at in np.flatnonzero(support).tolist() if scores and log.classes[at] in scores.classes]
    if scores is None or len(present) != 2:
        raise InputError("A budget needs two classes in the reference, and scores such as p_CLASS. Leave it out.")
    rarer, other = sorted(present, key=lambda at: (support[at], -at))
    score, prediction = scores.strength(log.classes[rarer])[log.row], np.full(len(log), UNKNOWN)
    rows = np.flatnonzero(scores.is_scored[log.row])
    for part in np.split(rows, [rows.searchsorted(cut)]):
        is_alert = Stretches.of(log.label[part], rarer, support, OWN_ROWS).alerts(score[part], share)
        prediction[part] = np.where(is_alert, rarer, other)
    return replace(log, prediction=prediction)


def _span(rows: np.ndarray, own: np.ndarray) -> np.ndarray:
    return rows[(rows >= own[0]) & (rows <= own[-1])]
