"""Grove learns in steps that depend on the labels alone, and not on how they are cut into calls."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bench.online.grove.ballots import widened
from bench.online.part import Part

STEP = 10


class Step(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray
    ballots: np.ndarray

    def part(self, start: int, end: int | None) -> "Step":
        return Step(self.rows[start:end], self.labels[start:end], np.ascontiguousarray(self.ballots[:, start:end]))


class Steps(Part):
    """Cuts labels into steps. One ends with every tenth row, and with each of a class's first ten."""

    def __init__(self) -> None:
        self.waiting: list[np.ndarray] = []  # the fields of a Step
        self.counts: Counter[int] = Counter()
        self.rows = 0

    def of(self, new: Step) -> Iterator[Step]:
        rows, ends = self._after_those_waiting(new), [0]
        for end, label in enumerate(new.labels.tolist(), start=len(rows.labels) - len(new.labels) + 1):
            self.rows += 1
            self.counts[label] += 1
            if self.rows % STEP == 0 or self.counts[label] <= STEP:
                ends.append(end)
        self.waiting = [part.copy() for part in rows.part(ends[-1], None)] if ends[-1] < len(rows.labels) else []
        return map(rows.part, ends, ends[1:])

    def _after_those_waiting(self, new: Step) -> Step:
        if not self.waiting:
            return new
        old = Step(*self.waiting)
        ballots = [widened(old.ballots, new.ballots.shape[2]), widened(new.ballots, old.ballots.shape[2])]
        return Step(np.concatenate([old.rows, new.rows]), np.append(old.labels, new.labels), np.hstack(ballots))
