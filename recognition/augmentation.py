"""Test-time augmentation: variants of a crop whose first reading is uncertain."""

import math
from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from ocrbase.color import maximize_contrast, normalize_illumination
from ocrbase.geometry import get_axes, get_corners, rectify_polygon
from recognition.inputs import resize

Variant = tuple[np.ndarray, float]  # a gray crop, and a stretch for its width
_HEIGHT = 32
_SLANT = 0.2
_GRID = (56, 24)
_ILLUMINATION_WINDOW = (25, 63)  # a window about one letter wide, and the whole height from any row


def generate_variants(gray: np.ndarray, crop: np.ndarray, straight: bool) -> Iterator[Variant]:
    """Yield the most useful first. `gray` is uint8 (H, W), and `crop` the same or (H, W, 3).

    Two are negatives, on which the network makes other mistakes.
    """
    small = resize(gray, min(math.ceil(gray.shape[1] * _HEIGHT / len(gray)), 30000), _HEIGHT)
    yield normalize_illumination(small, _ILLUMINATION_WINDOW), 1.35
    yield 255 - _remove_slant(small), 1.1
    if not straight:
        yield from generate_path_variants(gray)
    yield 255 - (maximize_contrast(crop) if crop.ndim == 3 else gray), 0.85


def _remove_slant(gray: np.ndarray) -> np.ndarray:
    """With a margin, and sheared so that italics stand upright."""
    padded = cv2.copyMakeBorder(gray, 2, 2, 5, 5, cv2.BORDER_CONSTANT, value=np.median(gray[[0, -1]]))
    shear = np.array([[1, _SLANT, -_SLANT * len(padded) / 2], [0, 1, 0]])
    return cv2.warpAffine(padded, shear, padded.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def generate_path_variants(gray: np.ndarray) -> Iterator[Variant]:
    """The crop rectified along the slopes and arcs that are dense in edges."""
    height, width = gray.shape
    if width < 8 * height:
        edges = cv2.morphologyEx(resize(gray, *_GRID), cv2.MORPH_GRADIENT, np.ones((1, 3), np.uint8)).ravel() + 1.0
        gains = _build_footprints() @ edges / edges.mean()
        paths = _build_paths(width, height)
        for index in np.argsort(-gains, kind="stable")[: 3 if width < 3.5 * height else 2]:
            if gains[index] > 0.9:
                yield rectify_polygon(gray, paths[index], _HEIGHT), 1.1


def _build_paths(width: int, height: int) -> list[np.ndarray]:
    """Return the polygons that a word may take through its upright bounding box."""
    slope = get_corners(0, 0, width, height / 2) + [[0, 0], [0, height / 2], [0, height / 2], [0, 0]]
    falling = [
        _build_slope(width, height, 0.42),
        _build_slope(width, height, 0.72),
        slope,
        _build_arch(width, height, 0.65),
        _build_arch(width, height, 0.42),
    ]
    return [
        *falling,
        *(path[::-1] * (1, -1) + (0, height) for path in falling),
        get_corners(0, 0.14 * height, width, 0.86 * height),
    ]


@cache
def _build_footprints() -> np.ndarray:
    """For each path, weights on the grid that give a mean along it. A wide one is favored, as it loses less."""
    masks = np.array(
        [
            cv2.fillPoly(np.zeros(_GRID[::-1]), [(r - 0.5).round().astype(np.int32)], 1).ravel()
            for r in _build_paths(*_GRID)
        ]
    )
    return masks / masks.sum(axis=1, keepdims=True) * masks.mean(axis=1, keepdims=True) ** 0.15


def _build_slope(width: int, height: int, rise: float) -> np.ndarray:
    angle = math.atan2(rise * height, width)
    length = 0.98 * width / math.cos(angle)
    text_height = max((height - 0.8 * length * abs(math.sin(angle))) / math.cos(angle), 0.3 * min(width, height))
    return get_corners(-length / 2, -text_height / 2, length / 2, text_height / 2) @ get_axes(angle) + (
        width / 2,
        height / 2,
    )


def _build_arch(width: int, height: int, height_ratio: float) -> np.ndarray:
    text_height = height_ratio * min(height, width)
    sag = min(height - 0.85 * text_height, 0.45 * width)
    half = width / 2 - text_height * min(sag / width, 0.25)
    radius = (half**2 + sag**2) / (2 * sag)
    angles = np.linspace(-1.06, 1.06, 9) * math.asin(min(half / radius, 1))
    rays = np.column_stack([np.sin(angles), -np.cos(angles)])
    center = (width / 2, text_height / 2 + radius)
    return np.concatenate([rays * (radius + text_height / 2), rays[::-1] * (radius - text_height / 2)]) + center
