import numpy as np
import pytest

from detection.paper.words import GAP_COLUMN, compute_gap_features


def test_gaps_are_measured_in_text_heights_past_nested_members():
    boxes = np.array([[46, 0, 56, 20], [0, 0, 22, 20], [4, 0, 10, 20], [24, 0, 34, 20]], float)
    order, features = compute_gap_features(boxes)
    assert order.tolist() == [1, 2, 3, 0]
    assert features[:, GAP_COLUMN] == pytest.approx([-0.9, 0.1, 0.6])
