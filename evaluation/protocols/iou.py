"""The localization protocol of the ICDAR 2015 competition."""

from collections.abc import Sequence

import numpy as np

from evaluation.datasets import Item
from evaluation.protocols.matching import MAX_IGNORED_COVERAGE, Match, assign_greedily, get_ignore_flags
from evaluation.protocols.overlap import compute_polygon_overlap

MIN_IOU = 0.5


def pair_by_iou(
    ground_truth: Sequence[Item], predictions: Sequence[Item], ground_truth_ignored: np.ndarray
) -> tuple[list[tuple[int, int]], np.ndarray]:
    """Return (ground-truth index, prediction index) pairs, and bool (prediction_count,): the ignored predictions.

    Each counted ground-truth box takes the first free prediction with IoU > `MIN_IOU`.
    """
    iou, coverage = compute_polygon_overlap(ground_truth, predictions)
    predictions_ignored = (coverage[ground_truth_ignored] > MAX_IGNORED_COVERAGE).any(axis=0)
    pairs = assign_greedily((iou > MIN_IOU) & ~predictions_ignored, np.flatnonzero(~ground_truth_ignored))
    return pairs, predictions_ignored


def match_iou(ground_truth: Sequence[Item], predictions: Sequence[Item]) -> Match:
    ground_truth_ignored = get_ignore_flags(ground_truth)
    pairs, predictions_ignored = pair_by_iou(ground_truth, predictions, ground_truth_ignored)
    match = Match.create_empty(ground_truth_ignored, predictions_ignored)
    for row, column in pairs:
        match.ground_truth[row] = 1
        match.predictions[column] = 1
    return match
