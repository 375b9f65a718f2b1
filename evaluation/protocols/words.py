"""Cropped-word recognition. All text is compared in NFC."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from evaluation.datasets.sample import normalize_text
from evaluation.protocols.scripts import identify_script, needs_breakdown
from evaluation.protocols.text import is_folded_match
from evaluation.score import Score, divide_or_zero

CONFIDENCE_BIN_EDGES = (0.0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.99, 1.0)


def compute_normalized_distance(ground_truth: str, prediction: str) -> float:
    """Return the edits per character of `ground_truth`, which can exceed 1."""
    ground_truth = normalize_text(ground_truth)
    return Levenshtein.distance(ground_truth, normalize_text(prediction)) / max(len(ground_truth), 1)


def find_exact_matches(ground_truths: Sequence[str], predictions: Sequence[str]) -> np.ndarray:
    """Return bool (word_count,): the predictions that equal their ground truth."""
    pairs = zip(ground_truths, predictions, strict=True)
    return np.array([normalize_text(expected) == normalize_text(predicted) for expected, predicted in pairs], bool)


def score_words(
    ground_truths: Sequence[str], predictions: Sequence[str], scripts: Sequence[str | None] | None = None
) -> Score:
    """Score all words, each script, and the subsets that papers quote (1,015 and 857 of ICDAR 2013's 1,095).

    `scripts` labels each word; where it is None, the script is identified from the ground truth.
    """
    ground_truths = list(map(normalize_text, ground_truths))
    pairs = zip(ground_truths, map(normalize_text, predictions), strict=True)
    counts = np.array([_count_errors(*pair) for pair in pairs], float).reshape(-1, 6)

    def score_subset(name: str, is_selected: Sequence[bool]) -> Score:
        return Score("words", name, counts[np.array(is_selected, bool)], _compute_measures)

    is_alphanumeric = [text.isascii() and text.isalnum() for text in ground_truths]
    is_long = [selected and len(text) >= 3 for selected, text in zip(is_alphanumeric, ground_truths, strict=True)]
    variants = {
        "alphanumeric": score_subset("alphanumeric", is_alphanumeric),
        "alphanumeric_3": score_subset("alphanumeric, 3 or longer", is_long),
    }
    labels = zip(scripts or [None] * len(ground_truths), ground_truths, strict=True)
    word_scripts = [script or identify_script(text) for script, text in labels]
    names = sorted(set(word_scripts)) if needs_breakdown(word_scripts) else []
    script_scores = {name: score_subset(name, [script == name for script in word_scripts]) for name in names}
    return Score("words", "all", counts, _compute_measures, variants, script_scores)


def compute_reliability(
    ground_truths: Sequence[str], predictions: Sequence[str], confidences: Sequence[float]
) -> list[dict[str, float]]:
    """Return the exact-match accuracy in each non-empty bin of `CONFIDENCE_BIN_EDGES`."""
    is_exact = find_exact_matches(ground_truths, predictions)
    confidence = np.asarray(confidences, float)
    bin_indices = np.digitize(confidence, CONFIDENCE_BIN_EDGES[1:-1])
    return [
        {
            "from": CONFIDENCE_BIN_EDGES[index],
            "to": CONFIDENCE_BIN_EDGES[index + 1],
            "words": int((bin_indices == index).sum()),
            "confidence": float(confidence[bin_indices == index].mean()),
            "accuracy": float(is_exact[bin_indices == index].mean()),
        }
        for index in np.unique(bin_indices)
    ]


def _count_errors(ground_truth: str, prediction: str) -> list[float]:
    """Return one word's terms of the sums that `_compute_measures` takes."""
    return [
        1,
        ground_truth == prediction,
        is_folded_match(ground_truth, prediction),
        compute_normalized_distance(ground_truth, prediction),
        Levenshtein.distance(ground_truth, prediction),
        len(ground_truth),
    ]


def _compute_measures(sums: np.ndarray) -> dict[str, np.ndarray]:
    word_count, exact_count, folded_count, total_distance, edit_count, character_count = sums
    return {
        "accuracy": divide_or_zero(exact_count, word_count),
        "accuracy_36": divide_or_zero(folded_count, word_count),
        "total_ned": total_distance,
        "cer": divide_or_zero(edit_count, character_count),
    }
