"""Several running means a class and one shared covariance: mixture discriminant analysis, learned in one pass.

The model is Hastie and Tibshirani's (1996). With one mean a class it is streaming LDA (Hayes and Kanan, 2020).
"""

import math

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from bench.core.codec import Storable
from bench.online.prototypes import blending, merging

NEIGHBOUR_REACH, BLEND_REACH = 0.2, 0.1  # squared distances, as shares of a typical sample's from its prototype


def log_normalised(logs: np.ndarray) -> np.ndarray:
    """scipy's log_softmax, without the checks that cost more than the sum on arrays this small."""
    logs = logs - logs.max(axis=-1, keepdims=True)
    return logs - np.log(np.exp(logs).sum(axis=-1, keepdims=True))


class Covariance(Storable):
    """The within-prototype covariance, from about the last `horizon` merges, and its whitening matrix."""

    def __init__(self, width: int, shrinkage: float, horizon: float = math.inf) -> None:
        self.shrinkage, self.keep = shrinkage, 1 - 1 / horizon
        self.scatter = np.zeros(width * (width + 1) // 2, np.float32)  # the lower triangle
        self.whitening = np.eye(width, dtype=np.float32)
        self.spread = float(width)  # a typical sample's squared distance from its prototype, once whitened
        self.total, self.merges, self.due = 0.0, 0, 0

    def rescale(self, factor: np.ndarray) -> None:
        self.scatter *= np.outer(factor, factor)[np.tri(len(factor), dtype=bool)]
        self.due = 0  # the whitening follows at the next merge

    def add(self, gaps: np.ndarray, importance: np.ndarray) -> bool:
        """Add merges. Returns whether the whitening changed, which costs width³ and so waits for `width` merges."""
        width, kept = len(self.whitening), self.keep ** len(gaps)
        lower = np.tri(width, dtype=bool)
        self.scatter *= kept
        self.scatter += ((gaps.T * importance).astype(np.float32) @ gaps.astype(np.float32))[lower]
        self.total, self.merges = kept * self.total + float(importance.sum()), self.merges + len(gaps)
        if self.merges < self.due:
            return False
        self.due = self.merges + min(width, self.merges // 4)
        matrix = np.zeros((width, width))
        matrix[lower] = self.scatter / self.total
        if (variance := matrix.trace() / width) < 1e-30:  # all samples so far were copies
            return False
        shrinkage = max(self.shrinkage, (width / (width + self.merges)) ** 2)
        matrix = (1 - shrinkage) * matrix + shrinkage * variance * np.eye(width)
        factor = cholesky(matrix, lower=True, check_finite=False)
        whitening = solve_triangular(factor, np.eye(width), lower=True, check_finite=False).T
        self.whitening = np.ascontiguousarray(whitening, np.float32)
        self.spread = max(float(width - shrinkage * variance * np.square(whitening).sum()), 1.0)
        return True


class Mixture(Storable):
    """Up to `size` prototypes a class. It forgets over `horizon` of its own samples: an absent class never does."""

    def __init__(self, classes: int, width: int, size: int, horizon: float = math.inf) -> None:
        self.keep = 1 - 1 / horizon
        self.means, self.weights = np.zeros((classes, size, width), np.float32), np.zeros((classes, size))
        self.claims = np.zeros((classes, size, 2))  # the samples that each was chosen for: rightly, wrongly
        self.centres, self.log_priors = self.means.copy(), self.weights.copy()  # `settle` derives them

    def insert_class(self, position: int) -> None:
        for name in ("means", "weights", "claims", "centres", "log_priors"):
            setattr(self, name, np.insert(getattr(self, name), position, 0, axis=0))

    def add(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sample opens a prototype, and the cheapest two merge. Returns what merges lost, and their importance."""
        rows, labels = np.require(x, float, ["C", "W"]), np.require(y, np.int64, ["C", "W"])
        return merging.add(self.means, self.weights, self.claims, self.keep, rows, labels)

    def settle(self, labels: np.ndarray, covariance: Covariance) -> None:
        """Update the centres. A light or often wrong prototype is pulled towards its class's nearby ones."""
        means = self.means[labels]
        whitened = (means.reshape(-1, means.shape[2]) @ covariance.whitening).reshape(means.shape).astype(float)
        reach = NEIGHBOUR_REACH * covariance.spread
        found = blending.settle(whitened, self.weights[labels], self.claims[labels], reach)
        self.centres[labels], self.log_priors[labels] = found

    def judge(self, x: np.ndarray, covariance: Covariance) -> tuple[np.ndarray, np.ndarray]:
        """Log-probabilities (rows, classes), and each class's leading prototype for each row.

        A class answers with a blend of its prototypes near the row. It is scored by the distance to that blend, and
        by how far the blend's shares depart from the prototypes' priors.
        """
        z, reach = x @ covariance.whitening, max(BLEND_REACH * covariance.spread, 1.0)
        scores, leaders = blending.judge(z, self.centres.astype(float), self.log_priors, reach)
        scores[:, self.weights[:, 0] == 0] = -np.inf
        return log_normalised(scores), leaders
