import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays

from evaluation.protocols import score_pixels


def create_mask(pattern):
    return np.array([[pixel == "#" for pixel in pattern]])


def test_the_three_averagings():
    score = score_pixels(
        [create_mask("#..."), create_mask("########")], [create_mask("##.."), create_mask("##......")]
    )  # p, r: 1/2, 1 and 1, 1/4
    assert score.values == pytest.approx({"precision": 3 / 4, "recall": 5 / 8, "f": (2 / 3 + 2 / 5) / 2})
    assert score.variants["pooled"].values == pytest.approx({"precision": 3 / 4, "recall": 1 / 3, "f": 6 / 13})
    assert score.variants["f_of_means"]["f"] == pytest.approx(15 / 22)


def test_dont_care_pixels_count_on_neither_side():
    assert score_pixels([(create_mask("##.."), create_mask(".##."))], [create_mask("#.#.")])["f"] == 1


def test_an_empty_mask_scores_zero_and_a_wrong_size_is_rejected():
    assert set(score_pixels([create_mask("#.")], [create_mask("..")]).values.values()) == {0}
    with pytest.raises(ValueError, match="3 x 1 but its ground truth is 2 x 1"):
        score_pixels([create_mask("#.")], [create_mask("...")])


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(arrays(bool, (2, 3, 2, 4)))
def test_swapping_sides_swaps_precision_and_recall(masks):
    score = score_pixels(*masks)
    swapped = score_pixels(*masks[::-1])
    assert (score["precision"], score["f"]) == pytest.approx((swapped["recall"], swapped["f"]))
    assert score["f"] <= score.variants["f_of_means"]["f"] + 1e-12
