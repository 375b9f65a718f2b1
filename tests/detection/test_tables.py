import numpy as np
import pytest

from detection.tables import expand_ranges, mean_by_id, quantile_by_id, std_by_id


@pytest.mark.parametrize("seed", range(5))
def test_reductions_by_id_match_numpy(seed):
    rng = np.random.default_rng(seed)
    ids = rng.choice([0, 1, 3], 30)
    values = rng.normal(size=30)
    for index in 0, 1, 3:
        assert mean_by_id(ids, values, 5)[index] == pytest.approx(values[ids == index].mean())
        assert std_by_id(ids, values, 5)[index] == pytest.approx(values[ids == index].std())
        assert quantile_by_id(ids, values, 5, 0.8)[index] == pytest.approx(np.quantile(values[ids == index], 0.8))
    assert np.isnan(quantile_by_id(ids, values, 5, 0.8)[[2, 4]]).all()


def test_ranges_are_concatenated_in_order():
    assert expand_ranges(np.array([7, 2, 2]), np.array([9, 2, 5])).tolist() == [7, 8, 2, 3, 4]
