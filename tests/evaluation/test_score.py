import json

import pytest

from evaluation.protocols import score_words


def test_the_interval_of_a_proportion_is_the_textbook_one_and_repeats():
    words = ["a"] * 400, ["a", "b"] * 200
    interval = score_words(*words).intervals["accuracy"]
    assert interval == pytest.approx((0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025), abs=0.008)
    assert interval == score_words(*words).intervals["accuracy"]


def test_an_empty_subset_is_still_plain_json():
    row = json.loads(json.dumps(score_words(["?"], ["?"]).to_dict(), allow_nan=False))
    assert (row["images"], row["intervals"]["accuracy"], row["alphanumeric"]["images"]) == (1, [1, 1], 0)
