"""Compares each image's multiset of words with the ground truth, ignoring position, case and punctuation."""

from collections import Counter
from collections.abc import Iterable

from evaluation.protocols.averaging import score_pooled
from evaluation.protocols.text import split_words
from evaluation.score import Score


def count_common_words(ground_truth: str, prediction: str) -> list[int]:
    """Return one image's counts: common words, predicted words, common words, ground-truth words."""
    expected = Counter(split_words(ground_truth))
    predicted = Counter(split_words(prediction))
    common_count = (expected & predicted).total()
    return [common_count, predicted.total(), common_count, expected.total()]


def score_bag_of_words(ground_truths: Iterable[str], predictions: Iterable[str]) -> Score:
    """Score a set, given all the text of each image as one string."""
    counts = [count_common_words(*texts) for texts in zip(ground_truths, predictions, strict=True)]
    return score_pooled("bag-of-words", counts)
