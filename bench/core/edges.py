"""A fixed description of an image by its edges: how much each of 8 directions occurs in each cell of a 4×4 grid."""

import functools

import numpy as np

GRID, DIRECTIONS, RESOLUTION = 4, 8, 28
LENGTH = GRID * GRID * DIRECTIONS
AT_ONCE = 16  # images whose intermediate arrays fit a core's cache
# Subnormal numbers slow a CPU many times over. These floors keep them out, far below float32's precision.
LEAST_WEIGHT, LEAST_COSINE, LEAST_MASS = 1e-17, 1e-4, 1e-20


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
    return [np.ascontiguousarray(np.where(abs(each) < LEAST_WEIGHT, 0, each), np.float32) for each in operators]


def edge_histogram(image: np.ndarray) -> np.ndarray:
    """From (channels, height, width) to a vector of unit length, or of zeros for a flat image."""
    return edge_histograms(image[None])[0]


def edge_histograms(images: np.ndarray) -> np.ndarray:
    """From (images, channels, height, width) to (images, LENGTH). No row depends on another, to the last bit."""
    histograms = np.empty((len(images), LENGTH), np.result_type(images, np.float32))
    for start in range(0, len(images), AT_ONCE):
        histograms[start : start + AT_ONCE] = _edge_mass(images[start : start + AT_ONCE])
    histograms[histograms < LEAST_MASS] = 0
    return np.sqrt(histograms / (histograms.sum(axis=1, keepdims=True) + 1e-6))


def _edge_mass(images: np.ndarray) -> np.ndarray:
    # The products stay stacked, one per image: a single large one would round differently for each batch size.
    down, across, directions, cells = _operators(*images.shape[2:])
    grey = images if images.shape[1] == 1 else images.mean(axis=1, keepdims=True)
    slopes = (down @ grey @ across).reshape(len(images), 2, -1)
    squares = np.square(slopes.astype(np.float64))  # rounds as np.hypot does, in less time
    strength = np.sqrt(squares[:, :1] + squares[:, 1:]).astype(slopes.dtype) + 1e-9
    shares = directions @ (slopes / strength)
    # cos⁴ gives an edge mostly to its nearest direction.
    np.maximum(shares, np.full_like(shares[0], LEAST_COSINE), out=shares)
    np.square(shares, out=shares)
    np.square(shares, out=shares)
    shares *= strength
    return (shares @ cells).reshape(len(images), -1)
