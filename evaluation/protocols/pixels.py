"""Pixel-level segmentation."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from evaluation.protocols.averaging import score_f_of_means, score_per_image, score_pooled
from evaluation.score import Score

GroundTruthMask = np.ndarray | tuple[np.ndarray, np.ndarray]
"""A (height, width) mask, or the text and don't-care masks that `read_mask` returns."""


def count_pixels(ground_truth: GroundTruthMask, prediction: np.ndarray) -> list[int]:
    """Return one image's counts: common pixels, predicted pixels, common pixels, ground-truth pixels."""
    text, ignore = ground_truth if isinstance(ground_truth, tuple) else (ground_truth, np.zeros_like(ground_truth))
    if text.shape != prediction.shape:
        raise ValueError(f"the mask is {_format_size(prediction)} but its ground truth is {_format_size(text)}")
    is_counted = ignore == 0
    expected = (text != 0) & is_counted
    predicted = (prediction != 0) & is_counted
    common = expected & predicted
    return [int(np.count_nonzero(mask)) for mask in (common, predicted, common, expected)]


def score_pixel_counts(counts: list[list[int]]) -> Score:
    """Return the mean of the per-image scores, with the other two averagings as variants."""
    variants = {"pooled": score_pooled("pixels", counts), "f_of_means": score_f_of_means("pixels", counts)}
    return replace(score_per_image("pixels", counts), variants=variants)


def score_pixels(ground_truths: Iterable[GroundTruthMask], predictions: Iterable[np.ndarray]) -> Score:
    """Score (height, width) masks, in which nonzero is text. Generators keep one image in memory at a time."""
    return score_pixel_counts([count_pixels(*masks) for masks in zip(ground_truths, predictions, strict=True)])


def _format_size(mask: np.ndarray) -> str:
    return " x ".join(map(str, mask.shape[::-1]))
