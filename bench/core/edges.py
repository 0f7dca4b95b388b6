"""A fixed description of an image by its edges: how much each of 8 directions occurs in each cell of a 4×4 grid."""

import functools

import numpy as np

GRID, DIRECTIONS, RESOLUTION = 4, 8, 28
LENGTH = GRID * GRID * DIRECTIONS


def _blur(size: int, points: int, shift: float = 0.0) -> np.ndarray:
    """Gaussian weights (points, size) that resample an axis."""
    step = size / points
    distances = (np.arange(size) + 0.5 - (np.arange(points)[:, None] + 0.5 + shift) * step) / (step / 2)
    weights = np.exp(-(distances**2) / 2)
    return weights / weights.sum(axis=1, keepdims=True)


@functools.cache
def _operators(height: int, width: int) -> list[np.ndarray]:
    def smooth_and_slope(size: int) -> list[np.ndarray]:
        return [_blur(size, RESOLUTION), _blur(size, RESOLUTION, 0.25) - _blur(size, RESOLUTION, -0.25)]

    angles = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    cells = _blur(RESOLUTION, GRID)
    operators = [
        np.stack(smooth_and_slope(height)),
        np.stack(smooth_and_slope(width)[::-1]).mT,
        np.stack([np.cos(angles), np.sin(angles)], axis=1),
        np.kron(cells, cells).T,
    ]
    return [np.ascontiguousarray(operator, dtype=np.float32) for operator in operators]


def edge_histogram(image: np.ndarray) -> np.ndarray:
    """From (channels, height, width) to a vector of unit length, or of zeros for a flat image."""
    down, across, directions, cells = _operators(*image.shape[1:])
    slopes = (down @ (image[0] if len(image) == 1 else image.mean(axis=0)) @ across).reshape(2, -1)
    strength = np.hypot(*slopes) + 1e-9
    # cos⁴ gives an edge mostly to its nearest direction.
    histogram = (np.square(np.square(np.maximum(directions @ (slopes / strength), 0))) * strength @ cells).ravel()
    return np.sqrt(histogram / (histogram.sum() + 1e-6))
