"""Tests whether two segments lie on separate surfaces, such as two signs with a wall between them."""

import numpy as np

from pipeline.reading_order.config import CONFIG


def find_boundaries(image: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compare the backgrounds of pairs of segments with the pixels between them.

    Args:
        image: uint8 (height, width, 3).
        first, second: complex (pair_count, 4), the segments' corners.

    Returns:
        Two bool (pair_count,) arrays: whether a strip of a third color, wider than a table's rule, lies between the
        segments; and whether their own background colors differ.
    """
    first_color = _sample_background(image, first)
    second_color = _sample_background(image, second)
    start = _find_nearest_point(first, second.mean(1))
    end = _find_nearest_point(second, start)
    heights = np.minimum(np.abs(first[:, 3] - first[:, 0]), np.abs(second[:, 3] - second[:, 0]))
    distances = np.maximum(np.abs(end - start), 1)
    path = start[:, None] + (end - start)[:, None] * np.linspace(0, 1, CONFIG.sample_count)
    # Three parallel paths must agree, so that leader dots and undetected characters do not count.
    normals = 1j * (end - start) / distances * heights
    colors = _sample_pixels(image, path + np.multiply.outer([-0.6, 0, 0.6], normals)[..., None])
    is_foreign = _is_different(colors, first_color[:, None]) & _is_different(colors, second_color[:, None])
    is_strip = is_foreign.all(0)
    strip_widths = (is_strip[:, 1:] & is_strip[:, :-1]).mean(1) * distances
    return strip_widths > CONFIG.min_boundary_width * heights, _is_different(first_color, second_color)


def _find_nearest_point(corners: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the point of each segment's center line that is nearest to its target."""
    start = (corners[:, 0] + corners[:, 3]) / 2
    baseline = corners[:, 1] - corners[:, 0]
    return start + baseline * (((targets - start) * baseline.conj()).real / (np.abs(baseline) ** 2 + 1)).clip(0, 1)


def _sample_background(image: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Return (segment_count, 3): the median color just above and below each segment."""
    fractions = np.linspace(0, 1, CONFIG.sample_count // 2)
    top = corners[:, :1] + (corners[:, 1:2] - corners[:, :1]) * fractions
    down = corners[:, 3:] - corners[:, :1]
    return np.median(_sample_pixels(image, np.concatenate([top - 0.1 * down, top + 1.1 * down], 1)), axis=1)


def _sample_pixels(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    rows = points.imag.astype(int).clip(0, image.shape[0] - 1)
    columns = points.real.astype(int).clip(0, image.shape[1] - 1)
    return image[rows, columns].astype(np.int16)


def _is_different(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs(first - second).max(-1) > CONFIG.min_color_difference
