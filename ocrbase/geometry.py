"""Plane geometry on arrays of (x, y) points. Pixel (0, 0) covers the square from (0, 0) to (1, 1).

A text's polygon is float (2n, 2): n points along its top, then n back along its bottom. A quad is one with n = 2.
Angles are radians, clockwise from the x axis.
"""

import math
from itertools import pairwise
from typing import TypeVar

import cv2
import numpy as np

_Angle = TypeVar("_Angle", float, np.ndarray)
_MIN_ANGLE = math.radians(-80)
_MAX_SNAP_ANGLE = 0.3
_MAX_SNAP_AREA_RATIO = 1.2
_MAX_CROP_WIDTH = 30000  # cv2.remap takes sides below 32,767
_MAX_PARALLELOGRAM_ERROR = 0.01  # pixels
_OVERSAMPLING = 1.5  # source pixels for each crop pixel that downsampling must leave


def get_axes(angle: float) -> np.ndarray:
    """Return (2, 2): unit vectors along and across a line. `points @ get_axes(angle).T` is in the line's frame."""
    cos = math.cos(angle)
    sin = math.sin(angle)
    return np.array([[cos, sin], [-sin, cos]])


def normalize_angle(angle: _Angle) -> _Angle:
    """Return the same direction pointing right; within 10 degrees of vertical, pointing down."""
    return (angle - _MIN_ANGLE) % math.pi + _MIN_ANGLE


def find_long_axis(points: np.ndarray) -> float:
    """Return the angle of the longer side of the minimum-area rectangle of `points` (n, 2)."""
    _, (width, height), degrees = cv2.minAreaRect(points.astype(np.float32))
    return normalize_angle(math.radians(degrees + 90 * (width < height)))


def get_corners(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def get_extents(outlines: np.ndarray, angle: float) -> np.ndarray:
    """Return (n, 4): left, top, right and bottom of `outlines` (n, points, 2) in the frame of a line at `angle`."""
    local = outlines @ get_axes(angle).T
    return np.concatenate([local.min(axis=1), local.max(axis=1)], axis=1)


def split_intervals(starts: np.ndarray, ends: np.ndarray, max_gap: float) -> list[np.ndarray]:
    """Return the indices of intervals (n,) by ascending start, split wherever their union has a gap above `max_gap`."""
    order = starts.argsort()
    splits = np.flatnonzero(starts[order][1:] - np.maximum.accumulate(ends[order])[:-1] > max_gap) + 1
    return np.split(order, splits) if len(splits) else [order]


def fit_rectangle(points: np.ndarray, angle: float, margin: float = 0) -> np.ndarray:
    """Return the smallest quad (4, 2) at `angle` around `points` (n, 2), padded by `margin` times its height."""
    axes = get_axes(angle)
    local = points @ axes.T
    low = local.min(axis=0)
    high = local.max(axis=0)
    padding = margin * (high[1] - low[1])
    return get_corners(*(low - padding), *(high + padding)) @ axes


def snap_to_horizontal(points: np.ndarray, angle: float) -> float:
    """Return 0 if `angle` is near it and an upright box fits `points` (n, 2) almost as tightly, else `angle`."""
    upright_area, rotated_area = (np.ptp(points @ get_axes(value).T, axis=0).prod() for value in (0, angle))
    return 0.0 if abs(angle) < _MAX_SNAP_ANGLE and upright_area < _MAX_SNAP_AREA_RATIO * rotated_area else angle


def measure_polygon(polygon: np.ndarray) -> tuple[float, float]:
    """Return the length and mean height of a text's polygon."""
    points = [complex(x, y) for x, y in polygon.tolist()]  # NumPy is slower on so few.
    pairs = [(points[index], points[-1 - index]) for index in range(len(points) // 2)]
    length = sum(abs(sum(after) - sum(before)) for before, after in pairwise(pairs)) / 2
    return length, sum(abs(top - bottom) for top, bottom in pairs) / len(pairs)


def interpolate_edges(polygon: np.ndarray, fractions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the top and bottom points (k, 2) at `fractions` (k,) of a polygon's length, which may exceed 0 to 1."""
    top = polygon[: len(polygon) // 2]
    bottom = polygon[len(polygon) // 2 :][::-1]
    if len(top) == 2:
        weights = fractions[:, None]
        return top[0] + weights * (top[1] - top[0]), bottom[0] + weights * (bottom[1] - bottom[0])
    steps = np.hypot(*np.diff((top + bottom) / 2, axis=0).T) + 1e-6
    knots = np.concatenate([[0], np.cumsum(steps)]) / steps.sum()
    indices = np.searchsorted(knots[1:-1], fractions)
    weights = ((fractions - knots[indices]) / (knots[indices + 1] - knots[indices]))[:, None]
    return (
        top[indices] + weights * (top[indices + 1] - top[indices]),
        bottom[indices] + weights * (bottom[indices + 1] - bottom[indices]),
    )


def get_direction(polygon: np.ndarray) -> float:
    """Return the angle from a polygon's start to its end."""
    x, y = polygon[len(polygon) // 2 - 1] + polygon[len(polygon) // 2] - polygon[0] - polygon[-1]
    return math.atan2(y, x)


def convert_to_quad(polygon: np.ndarray) -> np.ndarray:
    return polygon if len(polygon) == 4 else fit_rectangle(polygon, get_direction(polygon))


def rectify_polygon(
    image: np.ndarray, polygon: np.ndarray, height: int, margin: tuple[float, float] = (0, 0)
) -> np.ndarray:
    """Return a text's polygon as an upright crop of `height` rows. `margin` pads each end and side, in text heights."""
    length, text_height = (max(side, 1) for side in measure_polygon(polygon))
    end_margin = margin[0] * text_height / length
    side_margin = margin[1]
    scale = height / (text_height * (1 + 2 * side_margin))
    width = min(max(round(length * (1 + 2 * end_margin) * scale), 1), _MAX_CROP_WIDTH)
    is_affine = len(polygon) == 4 and width > 1 and _is_parallelogram(polygon)
    columns = np.array([0, width - 1]) if is_affine else np.arange(width)
    top, bottom = interpolate_edges(polygon, (columns + 0.5) / width * (1 + 2 * end_margin) - end_margin)
    padding = side_margin * (bottom - top)
    # With the coordinate axis first, NumPy's inner loops run along the edges and not over pairs.
    edges = np.stack([(top - padding).T, (bottom + padding).T], axis=1)
    edges = np.ascontiguousarray(edges)
    low = []
    high = []
    for minimum, maximum, size in zip(edges.min(axis=(1, 2)), edges.max(axis=(1, 2)), image.shape[1::-1], strict=True):
        low.append(int(min(max(minimum - 2, 0), size - 1)))
        high.append(int(min(max(maximum + 3, low[-1] + 1), size)))
    window, scales = downsample_image(image[low[1] : high[1], low[0] : high[0]], _OVERSAMPLING * scale)
    edges = ((edges - np.array(low)[:, None, None]) * scales[:, None, None] - 0.5).astype(np.float32)
    if is_affine:
        origin = edges[:, 0, 0]
        down = (edges[:, 1, 0] - origin) / height
        matrix = np.array([(edges[:, 0, 1] - origin) / (width - 1), down, origin + down / 2]).T
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(window, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    fractions = (np.arange(height, dtype=np.float32)[:, None] + 0.5) / np.float32(height)
    grid = fractions * (edges[:, 1:] - edges[:, :1])
    grid += edges[:, :1]
    return cv2.remap(window, grid[0], grid[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _is_parallelogram(quad: np.ndarray) -> bool:
    first, second, third, fourth = (complex(x, y) for x, y in quad.tolist())
    return abs(first - second + third - fourth) < _MAX_PARALLELOGRAM_ERROR


def downsample_image(image: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Halve an image while it stays at or above `scale`, so that sampling it at that scale does not alias.

    Also returns the x and y scales reached. Halving is several times faster than area resampling by any other factor.
    """
    size = np.array(image.shape[1::-1])
    while scale <= 0.5 and min(image.shape[:2]) >= 2:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
        scale *= 2
    return image, image.shape[1::-1] / size


def resize_image(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize quickly and with little aliasing."""
    smaller, _ = downsample_image(image, max(width / image.shape[1], height / image.shape[0]))
    return cv2.resize(smaller, (width, height), interpolation=cv2.INTER_LINEAR)
