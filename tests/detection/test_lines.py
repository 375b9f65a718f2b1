import math

import numpy as np
import pytest

from detection.config import SplitConfig
from detection.lines import split_lines
from ocrbase.geometry import get_axes, get_corners

CONFIG = SplitConfig(max_gap=2)


def create_grid(row_count, column_count, degrees=0):
    boxes = [
        get_corners(14 * x, 32 * y, 14 * x + 11, 32 * y + 20) for y in range(row_count) for x in range(column_count)
    ]
    return np.array(boxes) @ get_axes(math.radians(degrees))


@pytest.mark.parametrize("degrees", [-70, -30, 0, 7, 45, 90])
@pytest.mark.parametrize(("row_count", "column_count"), [(1, 6), (3, 9), (6, 4)])
def test_a_block_splits_into_its_rows_at_any_angle(row_count, column_count, degrees):
    rows = split_lines(create_grid(row_count, column_count, degrees), CONFIG)
    expected = np.arange(row_count * column_count).reshape(row_count, -1).tolist()
    assert sorted(row.indices.tolist() for row in rows) == expected
    assert [math.degrees(row.angle) for row in rows] == pytest.approx([degrees] * row_count, abs=0.1)


def test_a_line_ends_at_a_wide_gap():
    outlines = np.concatenate([create_grid(1, 4), create_grid(1, 4) + (200, 0)])
    assert sorted(row.indices.tolist() for row in split_lines(outlines, CONFIG)) == [[0, 1, 2, 3], [4, 5, 6, 7]]


@pytest.mark.parametrize("seed", range(10))
def test_every_random_member_is_in_exactly_one_line(seed):
    rng = np.random.default_rng(seed)
    outlines = rng.random((30, 1, 2)) * 100 + get_corners(0, 0, 1, 1) * rng.uniform(2, 40, (30, 1, 2))
    assert sorted(index for row in split_lines(outlines, CONFIG) for index in row.indices) == list(range(30))
