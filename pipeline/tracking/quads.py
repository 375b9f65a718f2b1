"""Geometry of the quads of lines in consecutive frames."""

import numpy as np

_EPSILON = 1e-6


def transform_points(points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """Return float (n, 2) `points` under the affine float (2, 3) `transform`."""
    return points @ transform[:, :2].T + transform[:, 2]


def compare_quads(predicted: np.ndarray, quads: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Compare float (n, 4, 2) `predicted` with float (m, 4, 2) `quads`, as boxes along each predicted line.

    Returns float64 (n, m) arrays: the intersection over the smaller area, the intersection over union, the
    intersection over union across the line, and the larger height over the smaller.
    """
    along = predicted[:, 1] + predicted[:, 2] - predicted[:, 0] - predicted[:, 3]
    angles = np.arctan2(along[:, 1], along[:, 0])
    axes = np.array([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]])
    own = np.einsum("adn,npd->pna", axes, predicted)[:, :, None]
    other = np.einsum("adn,mpd->pnma", axes, quads)
    own_size = np.ptp(own, axis=0) + _EPSILON
    other_size = np.ptp(other, axis=0) + _EPSILON
    shared = (np.minimum(own.max(axis=0), other.max(axis=0)) - np.maximum(own.min(axis=0), other.min(axis=0))).clip(0)
    own_area, other_area, shared_area = (size.prod(axis=2) for size in (own_size, other_size, shared))
    return (
        shared_area / np.minimum(own_area, other_area),
        shared_area / (own_area + other_area - shared_area),
        (shared / (own_size + other_size - shared))[..., 1],
        np.maximum(own_size / other_size, other_size / own_size)[..., 1],
    )
