"""The precision-recall curve over confidence thresholds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evaluation.evaluator import Evaluation
from evaluation.protocols.words import find_exact_matches

MAX_THRESHOLD_COUNT = 20


class CurvePoint(NamedTuple):
    threshold: float
    precision: float
    recall: float


def compute_curve(evaluation: Evaluation) -> list[CurvePoint]:
    """Return a point for each threshold, the lowest first; none if the predictions have no confidence.

    Boxes are matched again at each threshold, because dropping one can free a ground-truth box for another. For
    cropped words, precision is the fraction of the selected words that are exact, and recall their fraction of all.
    """
    points = []
    if evaluation.protocol == "words":
        confidences = np.array(evaluation.confidences or [])
        is_exact = find_exact_matches(*evaluation.texts)
        for threshold in _select_thresholds(confidences.tolist()):
            selected = is_exact[confidences >= threshold]
            points.append(CurvePoint(threshold, float(selected.mean()), float(selected.sum() / len(is_exact))))
    elif evaluation.protocol != "pixels":
        images = list(map(evaluation.get_boxes, evaluation.samples))
        for threshold in _select_thresholds([box.confidence for boxes in images for box in boxes]):
            confident = [[box for box in boxes if (box.confidence or 0) >= threshold] for boxes in images]
            score = evaluation.score_items(confident)
            points.append(CurvePoint(threshold, score["precision"], score["recall"]))
    return points


def _select_thresholds(confidences: Sequence[float | None]) -> list[float]:
    if not confidences or None in confidences:
        return []
    quantiles = np.arange(MAX_THRESHOLD_COUNT) / MAX_THRESHOLD_COUNT
    return np.unique(np.quantile(np.array(confidences, float), quantiles, method="lower")).tolist()
