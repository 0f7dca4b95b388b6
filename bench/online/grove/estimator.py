"""Grove as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from bench.core.errors import InputError
from bench.online.classifier import StreamClassifier, category_mask
from bench.online.grove import long_memory
from bench.online.grove.bayes import Bayes
from bench.online.grove.ensemble import Ensemble
from bench.online.grove.expert import Expert
from bench.online.grove.linear import Linear
from bench.online.grove.neighbours import Neighbours
from bench.online.grove.scarcity import Scarcity
from bench.online.grove.trees import Trees
from bench.tables.history.history import History

PREDICTED_AT_ONCE = 1_024
MOST_COLUMNS = 20_000


class Grove(StreamClassifier):
    """A classifier for skewed, drifting tables, with one setting for all. docs/grove.md is the guide.

    Rows hold raw numbers, NaN for gaps, and codes 0, 1, 2, ... in the columns that `categorical_features` lists by
    position. Any call may bring new classes. It treats the classes as equally common, and a Predictor adds the recent
    mix to its probabilities. With `balanced=False` its own follow that mix, and it names the most probable class.
    A Predictor appends a row's history, and says in `history_features` how many columns that is.

    >>> grove = Grove(random_state=0).partial_fit([[1.0], [2.0], [8.0], [9.0]], ["low", "low", "high", "high"])
    >>> grove.predict([[1.5], [8.5]]).tolist()
    ['low', 'high']
    """

    takes_raw = takes_history = takes_votes = True
    history_features = 0

    def __init__(
        self,
        balanced: bool = True,
        categorical_features: Sequence[int] | None = None,
        random_state: int | None = None,
        history_features: int = 0,
    ) -> None:
        self.balanced = balanced
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.history_features = history_features

    @property
    def assumes_equal_classes(self) -> bool:
        return bool(self.balanced)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, votes: np.ndarray | None = None
    ) -> Self:
        """`votes` are those that were cast when the rows were predicted. Any call may bring new classes."""
        rows, labels = self._rows_to_learn(X, y, classes)
        self.ensemble_.learn(rows, labels, None if votes is None else votes.transpose(1, 0, 2))
        return self

    def votes(self, X: ArrayLike) -> np.ndarray:
        """Each row's ballot, for `probabilities_of`, and for `partial_fit` once its label has come."""
        return self.ensemble_.cast(self._rows_to_predict(X)).transpose(1, 0, 2)

    def probabilities_of(self, votes: np.ndarray) -> np.ndarray:
        return self._probabilities(np.ascontiguousarray(votes.transpose(1, 0, 2)))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """A column for each of `classes_`. A class that was named but has had no row gets 0."""
        rows = self._rows_to_predict(X)
        parts = (rows[start : start + PREDICTED_AT_ONCE] for start in range(0, len(rows), PREDICTED_AT_ONCE))
        return np.concatenate([self._probabilities(self.ensemble_.cast(part)) for part in parts])

    def expected_mix(self) -> np.ndarray:
        """The shares of `classes_` that it expects of the next rows, up to a factor."""
        return self._in_order_of_classes(self.ensemble_.calibration.mix()[None])[0]

    def _probabilities(self, ballots: np.ndarray) -> np.ndarray:
        probabilities = self.ensemble_.calibration.balanced(ballots)
        if not self.balanced:
            probabilities *= self.ensemble_.calibration.mix()
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        return self._in_order_of_classes(probabilities)

    def warm_up(self) -> None:
        """Compile the inner loops, or load them from the cache, so that no later call waits. Changes no state."""
        rows, labels = np.arange(400.0).reshape(200, 2) % 7, np.arange(200) % 2
        Grove(balanced=False, random_state=0).fit(rows, labels).predict(rows)
        long_memory.warm_up(rows, labels)
        History.warm_up()

    def _start(self, width: int) -> None:
        if not isinstance(self.balanced, bool | np.bool_):
            raise InputError(f"balanced={self.balanced!r}: give True or False.")
        if self.history_features not in range(width):
            raise InputError(f"history_features={self.history_features!r}: give a number from 0 to {width - 1}.")
        if width > MOST_COLUMNS:
            raise InputError(f"Grove takes at most {MOST_COLUMNS:,} columns, not {width:,}. Use an encoder.")
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        is_category = category_mask(self.categorical_features, width)
        self.ensemble_ = Ensemble(is_category, width - self.history_features, self._experts(seed), seed)

    def _experts(self, seed: int) -> list[Expert]:
        return [Trees(seed), Linear(), Neighbours(), Bayes(), Scarcity()]
