"""Ways to cluster the stored samples of one class. Each returns a cluster number below k for every point."""

import warnings
from collections.abc import Callable

import numpy as np

LLOYD_ITERATIONS = 10


def cluster_means(points: np.ndarray, assignment: np.ndarray, k: int) -> np.ndarray:
    """An empty cluster's mean is NaN."""
    membership = (assignment == np.arange(k)[:, None]).astype(points.dtype)
    with np.errstate(invalid="ignore"):
        return membership @ points / membership.sum(axis=1, keepdims=True)


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    distances = np.einsum("ij,ij->i", centres, centres) - 2 * (points @ centres.T)
    return np.where(np.isnan(distances), np.inf, distances).argmin(axis=-1)


def warm_kmeans(points: np.ndarray, k: int, previous: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Lloyd's algorithm from the previous clusters. A call to scikit-learn costs more than these few iterations."""
    assignment = previous
    for _ in range(LLOYD_ITERATIONS):
        centres = cluster_means(points, assignment, k)
        for empty in np.flatnonzero(np.isnan(centres[:, 0])):
            gaps = points - centres[nearest(points, centres)]
            centres[empty] = points[np.einsum("ij,ij->i", gaps, gaps).argmax()]
        assignment, before = nearest(points, centres), assignment
        if np.array_equal(assignment, before):
            break
    return assignment


def kmeans(points: np.ndarray, k: int, previous: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    from sklearn.cluster import KMeans

    return _fit(KMeans(k, n_init=1, random_state=rng.integers(2**31)).fit_predict, points)


def spectral(points: np.ndarray, k: int, previous: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    from sklearn.cluster import SpectralClustering

    graph = {"affinity": "nearest_neighbors", "n_neighbors": min(10, len(points))}
    model = SpectralClustering(k, **graph, assign_labels="cluster_qr", random_state=rng.integers(2**31))
    return _fit(model.fit_predict, points)


def _fit(fit_predict: Callable[[np.ndarray], np.ndarray], points: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # duplicate points and disconnected graphs are normal here
        return fit_predict(points)


CLUSTERINGS = {"warm_kmeans": warm_kmeans, "kmeans": kmeans, "spectral": spectral}
