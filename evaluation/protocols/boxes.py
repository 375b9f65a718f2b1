"""The protocols that score polygons, by name."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from evaluation.datasets import Item
from evaluation.protocols.averaging import score_per_image, score_pooled
from evaluation.protocols.deteval import match_icdar2013
from evaluation.protocols.end_to_end import match_end_to_end, score_end_to_end
from evaluation.protocols.iou import match_iou
from evaluation.protocols.lucas import match_lucas
from evaluation.protocols.matching import Match
from evaluation.protocols.yao import match_yao
from evaluation.score import Score

Boxes = Iterable[Item | ArrayLike]

_MATCHERS: dict[str, Callable[[Sequence[Item], Sequence[Item]], Match]] = {
    "yao": match_yao,
    "lucas": match_lucas,
    "deteval": partial(match_icdar2013, deteval=True),
    "icdar2013": partial(match_icdar2013, deteval=False),
    "iou": match_iou,
    "end-to-end": match_end_to_end,
}


def match_boxes(protocol: str, ground_truth: Boxes, predictions: Boxes) -> Match:
    """Return the credit of each box of one image. A box is an `Item` or a polygon of shape (point_count, 2)."""
    if protocol not in _MATCHERS:
        raise ValueError(f"unknown box protocol {protocol!r}; choose from {', '.join(_MATCHERS)}")
    return _MATCHERS[protocol](_convert_to_items(ground_truth), _convert_to_items(predictions))


def score_boxes(protocol: str, ground_truths: Iterable[Boxes], predictions: Iterable[Boxes]) -> Score:
    """Score a set: `ground_truths` and `predictions` hold each image's boxes, in the same order."""
    images = [
        (_convert_to_items(expected), _convert_to_items(predicted))
        for expected, predicted in zip(ground_truths, predictions, strict=True)
    ]
    if protocol == "end-to-end":
        return score_end_to_end(images)
    counts = [match_boxes(protocol, *image).counts for image in images]
    return score_per_image(protocol, counts) if protocol == "lucas" else score_pooled(protocol, counts)


def _convert_to_items(boxes: Boxes) -> list[Item]:
    return [box if isinstance(box, Item) else Item(np.asarray(box)) for box in boxes]
