"""The result of scoring one image's boxes, and the greedy assignment that several protocols share."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from evaluation.datasets import Item

MAX_IGNORED_COVERAGE = 0.5
"""A prediction with more than this fraction of its area inside one don't-care region is not counted."""


class Match(NamedTuple):
    """The credit of each box, float (box_count,) in [0, 1]; NaN for a box that is not counted."""

    ground_truth: np.ndarray
    predictions: np.ndarray

    @classmethod
    def create_empty(cls, ground_truth_ignored: np.ndarray, predictions_ignored: np.ndarray) -> Self:
        return cls(np.where(ground_truth_ignored, np.nan, 0.0), np.where(predictions_ignored, np.nan, 0.0))

    @property
    def counts(self) -> list[float]:
        """Precision's numerator and denominator, then recall's."""
        predictions = self.predictions[~np.isnan(self.predictions)]
        ground_truth = self.ground_truth[~np.isnan(self.ground_truth)]
        return [predictions.sum(), len(predictions), ground_truth.sum(), len(ground_truth)]


def get_ignore_flags(items: Sequence[Item]) -> np.ndarray:
    """Return bool (item_count,): the don't-care items."""
    return np.array([item.ignore for item in items], bool)


def assign_greedily(is_compatible: np.ndarray, row_order: Iterable[int]) -> list[tuple[int, int]]:
    """Return (row, column) pairs: each row of bool `is_compatible` (rows, columns) takes its first free column."""
    is_free = np.ones(is_compatible.shape[1], bool)
    pairs = []
    for row in row_order:
        for column in np.flatnonzero(is_compatible[row] & is_free)[:1]:
            is_free[column] = False
            pairs.append((row, int(column)))
    return pairs
