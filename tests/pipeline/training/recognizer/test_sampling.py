import numpy as np
import pytest
import torch

from pipeline.training.recognizer.sampling import sample_hard_examples


def count_selections(losses, rounds=4000):
    """How often each crop is selected, and its mean weight."""
    rng = np.random.default_rng(0)
    selected, weight = np.zeros((2, len(losses)))
    for _ in range(rounds):
        indices, weights = sample_hard_examples(torch.tensor(losses), torch.full((len(losses),), 6), rng)
        assert len(set(indices)) == (len(losses) + 1) // 2
        selected[indices] += 1
        weight[indices] += weights.numpy()
    return selected / rounds, weight / rounds


def test_hard_crops_are_kept_most_and_every_legible_one_counts_alike():
    selected, weight = count_selections([0.0] * 6 + [0.3] * 3 + [3.0] * 3)
    assert selected[:6].max() < 0.4 < selected[6:9].min() and selected[9:].min() > 0.95
    assert weight == pytest.approx(1, abs=0.12)


def test_an_illegible_crop_counts_less():
    _, weight = count_selections([3.0, 40.0] * 4)
    assert weight[1::2].max() < 0.6 * weight[::2].min()


def test_a_batch_of_one_is_kept():
    assert [list(values) for values in count_selections([0.5], 3)] == [[1], [1]]
