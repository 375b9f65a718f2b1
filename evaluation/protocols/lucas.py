"""ICDAR 2003's protocol (Lucas et al., 2003)."""

from collections.abc import Sequence

import numpy as np

from evaluation.datasets import Item
from evaluation.protocols.matching import MAX_IGNORED_COVERAGE, Match, get_ignore_flags
from evaluation.protocols.overlap import compute_box_area, compute_box_intersection, get_bounds
from evaluation.score import divide_or_zero


def match_lucas(ground_truth: Sequence[Item], predictions: Sequence[Item]) -> Match:
    """Each axis-aligned box earns its highest ratio of intersection to the smallest box that encloses the pair.

    ICDAR 2003 has no don't-care regions. On other sets they are excluded, with the predictions inside them.
    """
    expected = get_bounds(ground_truth)[:, None]
    predicted = get_bounds(predictions)
    intersection = compute_box_intersection(expected, predicted)
    enclosing_size = np.maximum(expected[..., 2:], predicted[:, 2:]) - np.minimum(expected[..., :2], predicted[:, :2])
    coverage = divide_or_zero(intersection, compute_box_area(predicted))
    ground_truth_ignored = get_ignore_flags(ground_truth)
    predictions_ignored = (coverage[ground_truth_ignored] > MAX_IGNORED_COVERAGE).any(axis=0)
    credit = divide_or_zero(intersection, enclosing_size.prod(axis=-1))
    credit *= np.outer(~ground_truth_ignored, ~predictions_ignored)
    empty = Match.create_empty(ground_truth_ignored, predictions_ignored)
    return Match(empty.ground_truth + credit.max(axis=1, initial=0), empty.predictions + credit.max(axis=0, initial=0))
