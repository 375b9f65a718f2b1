import numpy as np
import pytest

from detection.config import MserConfig
from detection.paper.channels import measure_regions
from detection.regions import compute_color_and_gradient, extract_dark_regions, get_bounding_boxes, merge_nested_regions

CONFIG = MserConfig(delta=5, min_area=10, max_nested_ratio=0.7)


def test_a_ring_is_measured_in_its_own_polarity():
    gray = np.full((100, 100), 220, np.uint8)
    gray[20:60, 30:50] = 30
    gray[26:54, 36:44] = 220
    regions = merge_nested_regions(extract_dark_regions(gray, 2000, CONFIG), gray.shape, CONFIG)
    records = measure_regions(regions, *compute_color_and_gradient(np.dstack([gray] * 3)))
    [ring] = records
    assert get_bounding_boxes(records["outline"]).tolist() == [[30, 20, 50, 60]]
    assert (ring["area"], ring["hole_count"], ring["aspect"]) == (800 - 224, 1, pytest.approx(0.5))
    assert (ring["color"][0], ring["surround"][0]) == pytest.approx((30, 220))
    assert extract_dark_regions(255 - gray, 2000, CONFIG).boxes.tolist() == [[36, 26, 44, 54]]


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (40, 40)])
def test_a_blank_image_has_no_regions(shape):
    assert len(extract_dark_regions(np.zeros(shape, np.uint8), 100, CONFIG)) == 0
