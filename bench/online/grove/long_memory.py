"""Boosted trees and a logistic regression, refitted now and then on a sample of the whole stream."""

import numpy as np

from bench.core.compiled import compiled
from bench.online.boosted import BoostedTrees, varies
from bench.online.grove.logistic import Logistic
from bench.online.grove.sample import Sample
from bench.online.part import Part
from bench.online.turns import aside

FIRST_FIT, FIRST_TREES, MATURE = 1_000, 10_000, 16_000  # labels
FIRST_PLAIN_FIT = 20_000  # without history, it knows no more than the experts until then
PAUSE, LONGEST_PAUSE = 120, 250_000  # labels between two fits: this many times the root of their number, up to those
ROWS_A_TREE, FEWEST_ROUNDS, MOST_TREES = 400, 4, 60  # so a fit costs about as much for each of its rows
MOST_COLUMNS, PILOT_ROWS = 32, 6_000
RATE = 0.8  # of learning, times the root of the number of trees
FEW_CATEGORIES = 32  # a column with more counts through its history alone
SETTINGS = {"max_depth": 4, "min_samples_leaf": 60, "max_features": 0.33, "l2_regularization": 2.0}


class LongMemory(Part):
    """Casts two votes. Until its model is fitted, each repeats the mixer's scores."""

    VOTES = 2

    def __init__(self, is_category: np.ndarray, seed: int, has_history: bool) -> None:
        self.is_category, self.seed = is_category, seed
        self.sample = Sample(len(is_category), seed)
        self.models: list[BoostedTrees | Logistic | None] = [None] * self.VOTES
        self.classes, self.shares = np.zeros(0, np.int64), np.zeros(0)  # of the rows that they were fitted on
        self.fitted, self.due = 0, FIRST_FIT if has_history else FIRST_PLAIN_FIT

    @property
    def maturity(self) -> float:
        """From 0 to 1, by the rows that it was last fitted on."""
        return min(self.fitted / MATURE, 1.0)

    def vote(self, rows: np.ndarray, mixed: np.ndarray, votes: np.ndarray) -> None:
        for model, vote in zip(self.models, votes, strict=True):
            vote[:] = mixed
            if model:
                _vote(model.scores(rows), self.classes, self.shares, vote)

    def learn(self, rows: np.ndarray, labels: np.ndarray, predicted_at: np.ndarray) -> None:
        """Sample the rows, and refit if that is due. Meanwhile, other threads get answers from the old models."""
        self.sample.offer(rows, labels, predicted_at)
        if (now := self.sample.now) >= self.due:
            with aside():
                slots = self.sample.settled()
                classes, counts = np.unique(self.sample.labels[slots], return_counts=True)
                models = self._fitted(slots, len(classes))
            self.models, self.classes, self.shares = models, classes, counts / len(slots)
            self.fitted, self.due = len(slots), now + min(int(PAUSE * now**0.5), LONGEST_PAUSE)

    def _fitted(self, slots: np.ndarray, classes: int) -> list[BoostedTrees | Logistic | None]:
        if classes < 2:
            return [None] * self.VOTES
        rows, labels = self.sample.rows[slots].astype(float), self.sample.labels[slots]
        for column in np.flatnonzero(self.is_category):
            if len(np.unique(rows[:, column])) > FEW_CATEGORIES:
                rows[:, column] = np.nan
        used = np.flatnonzero(varies(rows))
        numbers = used[~self.is_category[used]]
        return [self._trees(rows, labels, classes, used), Logistic(rows, labels, numbers) if len(numbers) else None]

    def _trees(self, rows: np.ndarray, labels: np.ndarray, classes: int, used: np.ndarray) -> BoostedTrees | None:
        rounds = min(len(rows) // ROWS_A_TREE, MOST_TREES) // (classes // 2)  # of a tree for each class, or one for two
        if self.sample.now < FIRST_TREES or rounds < FEWEST_ROUNDS or not len(used):
            return None
        if len(used) > MOST_COLUMNS:
            used = self._most_useful(rows, labels, classes, used, rounds // 4)
        return self._boosted(rows, labels, used, rounds)

    def _most_useful(
        self, rows: np.ndarray, labels: np.ndarray, classes: int, used: np.ndarray, rounds: int
    ) -> np.ndarray:
        """The columns with the largest gains in a small pilot model. Using only those halves the time."""
        order = np.random.default_rng(self.seed).permutation(len(rows))
        few = np.concatenate([order[labels[order] == label][: PILOT_ROWS // classes] for label in np.unique(labels)])
        if not len(tried := used[varies(rows[few])[used]]):
            return used
        pilot = self._boosted(rows[few], labels[few], tried, rounds)
        return np.sort(pilot.columns[np.argsort(-pilot.gains, kind="stable")[:MOST_COLUMNS]])

    def _boosted(self, rows: np.ndarray, labels: np.ndarray, used: np.ndarray, rounds: int) -> BoostedTrees:
        settings = {"max_iter": rounds, "learning_rate": RATE / rounds**0.5, "random_state": self.seed}
        return BoostedTrees(rows, labels, self.is_category, used, **settings, **SETTINGS)


def warm_up(rows: np.ndarray, labels: np.ndarray) -> None:
    """Compile the loops now, and not at the first fit in the middle of a stream."""
    trees = BoostedTrees(rows, labels, np.zeros(rows.shape[1], bool), np.arange(rows.shape[1]), max_iter=1)
    for model in (trees, Logistic(rows, labels, trees.columns)):
        _vote(model.scores(rows), trees.classes, np.ones(2), np.zeros((len(rows), 2)))


@compiled
def _vote(scores: np.ndarray, classes: np.ndarray, shares: np.ndarray, vote: np.ndarray) -> None:
    """Write the scores for equally common classes. A class that came after the fit keeps the mixer's margin."""
    for i in range(len(scores)):
        own = mixed = -np.inf
        for at, label in enumerate(classes):
            scores[i, at] -= np.log(shares[at])
            own, mixed = max(own, scores[i, at]), max(mixed, vote[i, label])
        for at, label in enumerate(classes):
            vote[i, label] = scores[i, at] - own + mixed
