"""Flag a share of the rows as they come, without knowing the later ones."""

import bisect
import copy
from collections import deque
from typing import Any

import numpy as np

from bench.core.codec import Storable

WINDOW = 30_000  # the latest scores, among which a row is ranked
SLACK_ROWS = 1_000  # it may be ahead or behind by these rows' alerts, and so by a fifth over any 10,000 rows
LEAST_SLACK = 10  # alerts; with fewer, chance alone would often use them up


class Pacer(Storable):
    """Flags the rows that rank within the top share of the latest scores.

    The odds of that share are scaled by the alerts that it may still spend, over those that it may still save. So at
    one end of its slack it flags nothing, and at the other everything but a score of 0.
    """

    def __init__(self, share: float) -> None:
        self.share = share
        self.ahead = 0.0  # alerts beyond the budget so far
        self._latest: deque[float] = deque()
        self._sorted: list[float] = []

    def __getstate__(self) -> dict[str, Any]:
        return {"share": self.share, "ahead": self.ahead, "latest": np.array(self._latest)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.share, self.ahead, latest = state["share"], state["ahead"], state["latest"].tolist()
        self._latest, self._sorted = deque(latest), sorted(latest)

    def spend(self, scores: np.ndarray) -> np.ndarray:
        """Which rows are flagged. They come one after another, so it does not matter how they are cut into calls."""
        slack, flags = self._slack, []
        for score in scores.tolist():
            flags.append(is_flagged := self._flags(score, slack))
            self.ahead = max(self.ahead + is_flagged - self.share, -slack)
            self._remember(score)
        return np.array(flags, dtype=bool)

    def preview(self, scores: np.ndarray) -> np.ndarray:
        """What `spend` would give."""
        if len(scores) == 1:  # the copy would cost more than the prediction
            return np.array([self._flags(float(scores[0]), self._slack)])
        draft = Pacer(self.share)
        draft.ahead, draft._latest, draft._sorted = self.ahead, copy.copy(self._latest), list(self._sorted)
        return draft.spend(scores)

    @property
    def _slack(self) -> float:
        return max(self.share * SLACK_ROWS, LEAST_SLACK)

    def _flags(self, score: float, slack: float) -> bool:
        if score <= 0 or self.ahead + 1 - self.share > slack:
            return False
        below = (bisect.bisect_left(self._sorted, score) + bisect.bisect_right(self._sorted, score) + 1) / 2
        above = len(self._sorted) + 1 - below  # a tie counts half, and so does the row itself
        may_spend, may_save = slack - self.ahead, slack + self.ahead - self.share
        return above * (1 - self.share) * may_save <= below * self.share * may_spend

    def _remember(self, score: float) -> None:
        self._latest.append(score)
        bisect.insort(self._sorted, score)
        if len(self._latest) > WINDOW:
            del self._sorted[bisect.bisect_left(self._sorted, self._latest.popleft())]
