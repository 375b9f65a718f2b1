import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.protocols import compute_reliability, score_words


def test_measures_and_subsets():
    score = score_words(["Exit", "it's", "A", "Open"], ["EXIT", "its", "xyz", "Open"])  # 3, 1, 3 and 0 edits
    assert score.values == pytest.approx({"accuracy": 1 / 4, "accuracy_36": 3 / 4, "total_ned": 4, "cer": 7 / 13})
    assert [(subset.images, subset["accuracy"]) for subset in score.variants.values()] == [(3, 1 / 3), (2, 1 / 2)]


def test_reliability_bins():
    bins = compute_reliability(["a", "b", "c"], ["a", "x", "c"], [1.0, 0.99, 0.1])
    assert [(row["from"], row["words"], row["accuracy"]) for row in bins] == [(0, 1, 1), (0.99, 2, 0.5)]


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.text("aA1-é", max_size=3), st.text("aA1-é", max_size=3)), min_size=1))
def test_folding_never_lowers_accuracy_and_only_errors_have_distance(pairs):
    score = score_words(*zip(*pairs, strict=True))
    assert score["accuracy"] <= score["accuracy_36"] <= 1
    assert (score["total_ned"] == 0) == (score["accuracy"] == 1)
