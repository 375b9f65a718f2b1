"""Histograms of oriented gradients (HOG) along a line, which describe it independently of its regions."""

import cv2
import numpy as np

from ocrbase.color import maximize_contrast
from ocrbase.geometry import rectify_polygon

_TEXT_HEIGHT = 20  # in the crop, in pixels
_MARGIN = (1, 0.4)  # beyond the line's ends and sides, in text heights
_END_CLEARANCE = 3  # pixels next to each end that count as neither inside nor beyond
_ORIENTATION_COUNT = 6
_BAND_EDGES = np.array([-0.12, 0.15, 0.4, 0.6, 0.85, 1.07])  # from the line's top, in text heights
_BAND_COUNT = len(_BAND_EDGES) + 1
HOG_FEATURES = (
    *(f"band_{band}_orientation_{index}" for band in range(_BAND_COUNT) for index in range(_ORIENTATION_COUNT)),
    *(f"band_{band}_magnitude" for band in range(_BAND_COUNT)),
    "min_magnitude_beyond_ends",
    "max_magnitude_beyond_ends",
    "column_magnitude_std",
    "column_magnitude_change",
    "min_quarter_magnitude",
    "max_quarter_magnitude",
    "mean_magnitude",
)


def compute_hog_features(image: np.ndarray, quad: np.ndarray) -> np.ndarray:
    """Return float (len(HOG_FEATURES),) for `quad` (4, 2) in an RGB image."""
    side = round(_TEXT_HEIGHT * _MARGIN[1])
    end = round(_TEXT_HEIGHT * _MARGIN[0])
    crop = rectify_polygon(image, quad, _TEXT_HEIGHT + 2 * side, _MARGIN)
    gray = maximize_contrast(crop, crop[side:-side:2, end // 2 : -end // 2 : 2])
    magnitudes, angles = cv2.cartToPolar(*(cv2.Sobel(gray, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0)))
    orientations = (angles * (_ORIENTATION_COUNT / np.pi) + 0.5).astype(int) % _ORIENTATION_COUNT
    inside = np.s_[:, end - 1 : 1 - end]
    bands = np.searchsorted(side + _TEXT_HEIGHT * _BAND_EDGES, np.arange(len(gray)))
    bins = orientations[inside] + _ORIENTATION_COUNT * bands[:, None]
    histogram = np.bincount(bins.ravel(), magnitudes[inside].ravel(), _BAND_COUNT * _ORIENTATION_COUNT)
    columns = magnitudes[side:-side].mean(axis=0)
    inner = columns[end - 1 : 1 - end]
    scale = inner.mean() + 1
    beyond = sorted([columns[: end - _END_CLEARANCE].mean(), columns[_END_CLEARANCE - end :].mean()])
    quarters = np.add.reduceat(inner, np.arange(4) * len(inner) // 4) * 4 / len(inner)
    profile = [*beyond, inner.std(), abs(np.diff(inner)).mean(), quarters.min(), quarters.max()]
    band_sums = histogram.reshape(_BAND_COUNT, -1).sum(axis=1)
    return np.append(np.r_[histogram / len(inner), band_sums / len(inner), profile] / scale, scale)
