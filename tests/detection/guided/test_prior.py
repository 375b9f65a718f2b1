import math

import numpy as np
import pytest

from detection import DEFAULT_MODEL_DIRECTORY
from detection.guided.blending import blend_maps
from detection.guided.config import BlendConfig, PriorConfig
from detection.guided.detail import cover_with_boxes
from detection.guided.maps import CHANNELS, HEIGHT, STRIDE, TEXT, WORD
from detection.guided.prior import TextPrior
from tests.rendering import render_image


def create_maps(text_height, probability):
    maps = np.full((CHANNELS, 40, 40), probability, np.float32)
    maps[HEIGHT] = math.log(text_height / STRIDE)
    return maps


def test_a_paragraph_that_the_coarse_pass_takes_for_a_character_keeps_its_rows():
    fine = create_maps(14, 0)
    is_row = np.arange(40) % 6 < 3
    fine[:HEIGHT, is_row] = 1
    blended = blend_maps(fine, create_maps(90, 0.95), 3, BlendConfig())
    assert blended[WORD, ~is_row].max() < 0.2
    assert blended[WORD, is_row].min() > 0.95
    inner_rows = is_row & (np.arange(40) > 4) & (np.arange(40) < 35)
    assert np.exp(blended[HEIGHT, inner_rows]) * STRIDE == pytest.approx(14, rel=0.05)


def test_a_large_character_that_only_the_coarse_pass_sees_stays():
    blended = blend_maps(create_maps(14, 0.02), create_maps(150, 0.95), 3, BlendConfig())
    assert blended[TEXT].min() > 0.8
    assert np.exp(blended[HEIGHT]) * STRIDE == pytest.approx(150, rel=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_boxes_cover_each_cell_of_a_mask_once(seed):
    mask = np.random.default_rng(seed).random((30, 40)) < 0.004 * seed
    counts = np.zeros(mask.shape, int)
    for left, top, right, bottom in cover_with_boxes(mask):
        counts[top:bottom, left:right] += 1
    assert (counts[mask] == 1).all()
    assert counts.max() <= 1
    assert not counts[~mask.any(axis=1)].any()


def test_the_network_sees_only_the_text_of_a_large_sparse_image():
    prior = TextPrior(DEFAULT_MODEL_DIRECTORY)
    network = prior._network
    areas = []
    prior._network = lambda batch: areas.append(batch[0, 0].size) or network(batch)
    centers = np.array([(300, 200), (3400, 900), (1900, 2000)])
    rgb = render_image((3840, 2160), *(("Connection settings", x, y, 14) for x, y in centers))
    predicted = prior.predict_maps(rgb, PriorConfig())
    assert (predicted.maps[TEXT][predicted.find_cells(centers)] > 0.8).all()
    assert sum(areas) < 0.06 * rgb[..., 0].size
