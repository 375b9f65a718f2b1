import numpy as np
import pytest

from detection import DEFAULT_MODEL_DIRECTORY
from detection.guided.atlas import create_atlases
from detection.guided.candidates import measure_regions
from detection.guided.characters import _suppress_overlaps
from detection.guided.config import DEFAULT_CONFIG
from detection.guided.prior import TextPrior
from detection.guided.proposals import label_line_kernels, propose_words
from detection.guided.region_features import convert_atlas_to_gray, extract_both_polarities
from detection.paper.channels import measure_regions as measure_each_region
from detection.regions import compute_color_and_gradient, get_bounding_boxes
from tests.rendering import render_image


@pytest.fixture(scope="module")
def atlas_and_regions():
    rgb = render_image((480, 240), ("Harbour Bridge", 240, 70, 50), ("open 24 hours", 240, 170, 26))
    prior = TextPrior(DEFAULT_MODEL_DIRECTORY).predict_maps(rgb, DEFAULT_CONFIG.prior)
    proposals = propose_words(prior, label_line_kernels(prior, DEFAULT_CONFIG.proposals), DEFAULT_CONFIG.proposals)
    [atlas] = create_atlases(rgb, proposals, DEFAULT_CONFIG.characters.atlas)
    return atlas, extract_both_polarities(atlas, convert_atlas_to_gray(atlas), DEFAULT_CONFIG.characters)


def test_no_region_leaves_its_crop(atlas_and_regions):
    atlas, regions = atlas_and_regions
    crop_boxes = atlas.crop_boxes[regions.crop_ids]
    assert set(regions.crop_ids) == set(range(5))
    assert (regions.boxes[:, :2] > crop_boxes[:, :2]).all()
    assert (regions.boxes[:, 2:] < crop_boxes[:, 2:]).all()


@pytest.mark.parametrize("seed", range(4))
def test_batched_suppression_equals_the_greedy_one(atlas_and_regions, seed):
    atlas, regions = atlas_and_regions
    regions = regions.take(np.random.default_rng(seed).permutation(len(regions)))
    taken = set()
    expected = []
    for points, is_bright in zip(regions.points, regions.is_bright, strict=True):
        pixels = {(x, y, is_bright) for x, y in points.tolist()}
        expected.append(taken.isdisjoint(pixels))
        taken |= pixels if expected[-1] else set()
    assert _suppress_overlaps(atlas, regions).tolist() == expected


def test_batched_measurements_match_those_of_single_regions(atlas_and_regions):
    atlas, regions = atlas_and_regions
    regions = regions.take(~regions.is_bright & (regions.areas > 30) & (regions.areas < 250))
    regions = regions.take(_suppress_overlaps(atlas, regions))
    records = measure_regions(atlas, regions)
    expected = measure_each_region(regions, *compute_color_and_gradient(atlas.rgb))
    assert np.array_equal(get_bounding_boxes(records["outline"]), regions.boxes)
    for name in "area", "stroke", "color":
        assert records[name] == pytest.approx(expected[name])
    for name in "surround", "gradient", "solidity":  # Neighbors share the pixels between them.
        assert np.median(abs(records[name] / expected[name] - 1)) < 0.03
