import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform
from scipy.stats import binom

from detection.clustering import label_maximal_groups, label_meaningful_groups, link_average, log_binomial_tail
from detection.tables import group_indices

MIN_SIDE = 0.004


def get_partition(labels):
    return sorted(group.tolist() for group in group_indices(labels))


def find_groups(points):
    return get_partition(label_meaningful_groups([points[:, :2], points], MIN_SIDE)[:, 1])


@pytest.mark.parametrize(
    ("n", "k", "p", "expected"), [(10, 3, 0.1, -1.15372), (100, 5, 0.001, -7.15763), (1000, 100, 1e-6, -460.19522)]
)
def test_binomial_tail_does_not_underflow(n, k, p, expected):
    assert log_binomial_tail(n, np.array([k]), np.array([p])).item() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("n", [3, 40, 600])
def test_binomial_tail_matches_scipy_on_both_sides_of_the_mean(n):
    k = np.arange(1, n + 1)
    p = np.random.default_rng(n).uniform(0.35, 0.99, n)
    assert log_binomial_tail(n, k, p) == pytest.approx(np.log10(binom.sf(k - 1, n, p)), abs=1e-6)


@pytest.mark.parametrize("count", [2, 3, 17, 60])
def test_average_linkage_matches_scipy(count):
    distances = pdist(np.random.default_rng(count).random((count, 3)))
    _, heights, sizes = link_average(squareform(distances))
    assert np.column_stack([heights, sizes])[heights.argsort()] == pytest.approx(linkage(distances, "average")[:, 2:])


def test_ties_favor_the_smaller_group():
    merges = np.array([[0, 1], [2, 3], [4, 5]])
    assert get_partition(label_maximal_groups(merges, np.array([-3.0, -1, -3]), 4)) == [[0, 1], [2, 3]]
    assert get_partition(label_maximal_groups(merges, np.array([-3.0, -1, -4]), 4)) == [[0, 1, 2, 3]]


@pytest.mark.parametrize("seed", range(8))
def test_meaningful_groups_match_their_definition(seed):
    points = np.random.default_rng(seed).random((40, 3)) ** 3
    nodes = [{index} for index in range(40)]
    scores = {}
    for left, right in linkage(points, "single")[:, :2].astype(int):
        nodes.append(nodes[left] | nodes[right])
        volume = np.maximum(np.ptp(points[list(nodes[-1])], axis=0), MIN_SIDE).prod()
        scores[frozenset(nodes[-1])] = binom.logsf(len(nodes[-1]) - 1, 40, volume)
    eligible = [node for node in scores if all(scores[node] < scores[other] for other in scores if other < node)]
    expected = sorted(sorted(node) for node in eligible if not any(node < other for other in eligible))
    assert [group for group in find_groups(points) if len(group) > 1] == expected


def test_sparse_linkage_finds_the_same_clusters(monkeypatch):
    rng = np.random.default_rng(0)
    points = np.concatenate([rng.random((100, 3)), *(rng.random(3) + rng.random((8, 3)) / 100 for _ in range(10))])
    expected = find_groups(points)
    monkeypatch.setattr("detection.clustering.MAX_DENSE_POINTS", 0)
    assert find_groups(points) == expected
