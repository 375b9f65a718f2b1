"""Describes the gaps between a line's regions, for the classifier that splits it into words."""

import numpy as np

from detection.classifier import stack_features
from detection.lines import measure_text_height

_MIN_GAP = -0.2  # in text heights; regions that overlap more are nested, and have no gap
_GAP_OFFSET = 0.05  # keeps ratios of gaps finite
GAP_FEATURES = (
    "gap",
    "gap_minus_median",
    "gap_to_median",
    "gap_minus_upper",
    "gap_to_max",
    "gap_minus_wider_neighbor",
    "gap_minus_narrower_neighbor",
    "gap_to_region_width",
    "length_before",
    "length_after",
    "previous_width",
    "previous_height",
    "next_width",
    "next_height",
    "top_shift",
    "bottom_shift",
    "median_gap",
    "gap_count",
    "text_height",
)
GAP_COLUMN = GAP_FEATURES.index("gap")


def compute_gap_features(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the order (n,) of `boxes` (n, 4) along their line, and its gaps' features (n - 1, features)."""
    order = boxes[:, 0].argsort()
    height = measure_text_height(boxes)
    boxes = boxes[order] / height
    gaps = boxes[1:, 0] - np.maximum.accumulate(boxes[:-1, 2])
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    is_open = gaps > _MIN_GAP
    open_gaps = gaps[is_open] if is_open.any() else np.zeros(1)
    median, upper = np.percentile(open_gaps, [50, 80])
    padded = np.pad(np.where(is_open, gaps, median), 1, constant_values=median)
    features = {
        "gap": gaps,
        "gap_minus_median": gaps - median,
        "gap_to_median": gaps / (max(median, 0) + _GAP_OFFSET),
        "gap_minus_upper": gaps - upper,
        "gap_to_max": gaps / (abs(open_gaps).max() + _GAP_OFFSET),
        "gap_minus_wider_neighbor": gaps - np.maximum(padded[:-2], padded[2:]),
        "gap_minus_narrower_neighbor": gaps - np.minimum(padded[:-2], padded[2:]),
        "gap_to_region_width": gaps / np.median(widths),
        "length_before": boxes[:-1, 2] - boxes[0, 0],
        "length_after": boxes[:, 2].max() - boxes[1:, 0],
        "previous_width": widths[:-1],
        "previous_height": heights[:-1],
        "next_width": widths[1:],
        "next_height": heights[1:],
        "top_shift": np.diff(boxes[:, 1]),
        "bottom_shift": np.diff(boxes[:, 3]),
        "median_gap": np.full(len(gaps), median),
        "gap_count": np.full(len(gaps), len(open_gaps)),
        "text_height": np.full(len(gaps), height),
    }
    return order, stack_features(features, GAP_FEATURES)
