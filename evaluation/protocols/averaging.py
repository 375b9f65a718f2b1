"""Computes precision, recall and f from per-image counts.

`counts` is float (image_count, 4): the predictions' credit, their number, the ground truth's credit, and its number.
"""

import numpy as np
from numpy.typing import ArrayLike

from evaluation.score import Score, compute_f_measure, divide_or_zero


def compute_rates(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Return precision, recall and f, each float (...), of `counts` (4, ...). An empty denominator gives 0."""
    return compute_f_measure(divide_or_zero(counts[0], counts[1]), divide_or_zero(counts[2], counts[3]))


def score_pooled(protocol: str, counts: ArrayLike, averaging: str = "pooled") -> Score:
    """Sum `counts` over the images, then divide."""
    return Score(protocol, averaging, np.reshape(counts, (-1, 4)).astype(float), compute_rates)


def score_per_image(protocol: str, counts: ArrayLike) -> Score:
    """Average each of precision, recall and f over the images."""
    rates = compute_rates(np.reshape(counts, (-1, 4)).T)
    return Score(protocol, "mean per image", np.column_stack([*rates.values(), np.ones_like(rates["f"])]), _get_means)


def score_f_of_means(protocol: str, counts: ArrayLike) -> Score:
    """Average precision and recall over the images, then compute f from the two means."""
    rates = score_per_image(protocol, counts).counts
    return Score(
        protocol, "f of mean p and r", rates, lambda sums: compute_f_measure(*divide_or_zero(sums[:2], sums[3]))
    )


def _get_means(sums: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(("precision", "recall", "f"), divide_or_zero(sums[:3], sums[3]), strict=True))
