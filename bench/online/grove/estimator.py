"""Grove as a scikit-learn classifier."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from bench.core.errors import InputError
from bench.online.classifier import StreamClassifier, category_mask
from bench.online.grove.bayes import Bayes
from bench.online.grove.ensemble import Ensemble
from bench.online.grove.expert import Expert
from bench.online.grove.linear import Linear
from bench.online.grove.neighbours import Neighbours
from bench.online.grove.scarcity import Scarcity
from bench.online.grove.trees import Trees

STEP = 10  # the most rows that are learned at once
PREDICTED_AT_ONCE = 1_024
MOST_COLUMNS = 20_000


class Grove(StreamClassifier):
    """A classifier for skewed, drifting tables, with one setting for all. docs/grove.md is the guide.

    Rows hold raw numbers, NaN for gaps, and codes 0, 1, 2, ... in the columns that `categorical_features` lists by
    position. Any call may bring new classes. It treats the classes as equally common, and a Predictor adds the recent
    mix to its probabilities. With `balanced=False` its own follow that mix, and it names the most probable class.

    >>> grove = Grove(random_state=0).partial_fit([[1.0], [2.0], [8.0], [9.0]], ["low", "low", "high", "high"])
    >>> grove.predict([[1.5], [8.5]]).tolist()
    ['low', 'high']
    """

    takes_raw = True

    def __init__(
        self, balanced: bool = True, categorical_features: Sequence[int] | None = None, random_state: int | None = None
    ) -> None:
        self.balanced = balanced
        self.categorical_features = categorical_features
        self.random_state = random_state

    @property
    def assumes_equal_classes(self) -> bool:
        return bool(self.balanced)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """A column for each of `classes_`. A class that was named but has had no row gets 0."""
        rows = self._rows_to_predict(X)
        parts = [
            self.ensemble_.probabilities(rows[start : start + PREDICTED_AT_ONCE], bool(self.balanced))
            for start in range(0, len(rows), PREDICTED_AT_ONCE)
        ]
        return self._in_order_of_classes(np.concatenate(parts))

    def warm_up(self) -> None:
        """Compile the inner loops, or load them from the cache, so that no later call waits. Changes no state."""
        rows, labels = np.arange(400.0).reshape(200, 2) % 7, np.arange(200) % 2
        Grove(random_state=0).fit(rows, labels).predict(rows)

    def _start(self, width: int) -> None:
        if not isinstance(self.balanced, bool | np.bool_):
            raise InputError(f"balanced={self.balanced!r}: give True or False.")
        if width > MOST_COLUMNS:
            raise InputError(f"Grove takes at most {MOST_COLUMNS:,} columns, not {width:,}. Use an encoder.")
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.ensemble_ = Ensemble(category_mask(self.categorical_features, width), self._experts(seed))

    def _experts(self, seed: int) -> list[Expert]:
        return [Trees(seed), Linear(), Neighbours(), Bayes(), Scarcity()]

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        for start in range(0, len(rows), STEP):
            self.ensemble_.learn(rows[start : start + STEP], labels[start : start + STEP])
