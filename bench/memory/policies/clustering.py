"""Ways to cluster the stored samples of one class. Each returns a cluster number below k for every point."""

import warnings
from collections.abc import Callable

import numpy as np

LLOYD_ITERATIONS = 10


def cluster_means(points: np.ndarray, assignment: np.ndarray, k: int) -> np.ndarray:
    """The mean of each cluster. That of an empty one is NaN."""
    membership = (assignment == np.arange(k)[:, None]).astype(points.dtype)
    sizes = np.array([size or np.nan for size in np.bincount(assignment, minlength=k).tolist()], points.dtype)
    return membership @ points / sizes[:, None]


def squared_norms(centres: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", centres, centres)


def nearest(points: np.ndarray, centres: np.ndarray, norms: np.ndarray | None = None) -> np.ndarray:
    products = points @ centres.T
    distances = (squared_norms(centres) if norms is None else norms) - (products + products)
    return np.fmin(distances, np.inf).argmin(axis=-1)  # fmin turns an empty cluster's NaN into infinity


def warm_kmeans(points: np.ndarray, k: int, previous: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Lloyd's algorithm from the previous clusters. A call to scikit-learn costs more than these few iterations."""
    assignment = previous
    for _ in range(LLOYD_ITERATIONS):
        centres = cluster_means(points, assignment, k)
        for empty in np.isnan(centres[:, 0]).nonzero()[0].tolist():
            gaps = points - centres[nearest(points, centres)]
            centres[empty] = points[squared_norms(gaps).argmax()]
        assignment, before = nearest(points, centres), assignment
        if (assignment == before).all():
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
