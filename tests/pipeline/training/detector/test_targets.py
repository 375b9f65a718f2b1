import math

import numpy as np
import pytest
import torch

from detection.guided.maps import COS, HEIGHT, LINE, SIN, TEXT, UNIT_HEIGHT, WORD
from ocrbase.geometry import get_axes, get_corners, interpolate_edges
from pipeline.training.detector.jitter import jitter_batch
from pipeline.training.detector.scenes import Scene
from pipeline.training.detector.targets import compute_loss, compute_targets

IMAGE = np.zeros((256, 256, 3), np.uint8)


def test_linked_words_share_a_line_kernel_and_keep_separate_word_kernels():
    polygons = [get_corners(10, 20, 90, 44), get_corners(102, 20, 180, 44), get_corners(10, 60, 90, 84)]
    target, weight = compute_targets(Scene(IMAGE, polygons, [], [(0, 1)]))
    assert (target[WORD, 8, 12], target[WORD, 8, 24], target[LINE, 8, 24], target[LINE, 13, 12]) == (1, 0, 1, 0)
    assert weight[WORD, 8, 24] > weight[WORD, 8, 12]


@pytest.mark.parametrize(("height", "has_kernel"), [(3, False), (5, False), (8, True), (60, True)])
def test_every_text_size_gets_its_mask_and_height(height, has_kernel):
    target, weight = compute_targets(Scene(IMAGE, [get_corners(20, 102 - height / 2, 220, 102 + height / 2)], [], []))
    assert target[TEXT].sum() * 16 == pytest.approx(200 * height, abs=0.3 * 2 * (200 + height))
    assert math.exp(target[HEIGHT, 25, 30]) * UNIT_HEIGHT == pytest.approx(height)
    assert weight[HEIGHT, 25, 30] > 0
    assert (weight[WORD, 25, 30] > 0) == has_kernel


@pytest.mark.parametrize("angle", [0, 0.4, -1.2])
def test_a_polygon_with_many_points_has_the_targets_of_the_same_quad(angle):
    quad = get_corners(-80, -15, 80, 15) @ get_axes(angle) + 128
    top, bottom = interpolate_edges(quad, np.linspace(0, 1, 5))
    expected, actual = (compute_targets(Scene(IMAGE, [p], [], []))[0] for p in (quad, np.vstack([top, bottom[::-1]])))
    assert abs(actual - expected)[:HEIGHT].max() < 0.2
    assert actual[HEIGHT:, 32, 32] == pytest.approx(
        [math.log(30 / UNIT_HEIGHT), math.cos(2 * angle), math.sin(2 * angle)], abs=1e-5
    )


def test_ignored_areas_and_line_labels_do_not_train_word_kernels():
    scene = Scene(IMAGE, [get_corners(10, 20, 200, 44)], [get_corners(10, 100, 200, 140)], [], has_word_labels=False)
    weight = compute_targets(scene)[1]
    assert weight[WORD, 8, 20] == weight[WORD, 30, 20] == weight[LINE, 30, 20] == 0
    assert weight[LINE, 8, 20] > 0


def test_the_loss_is_near_zero_for_the_targets_and_large_for_shifted_ones():
    maps = torch.from_numpy(compute_targets(Scene(IMAGE, [get_corners(16, 32, 200, 72)], [], [])))[None]
    outputs = torch.cat([maps[:, 0, :HEIGHT].logit(1e-4), maps[:, 0, HEIGHT:]], dim=1)
    assert compute_loss(outputs, maps) < 0.05  # Partly covered cells have some entropy.
    assert compute_loss(outputs.roll(12, 2), maps) > 1


@pytest.mark.parametrize("seed", range(3))
def test_a_jittered_batch_keeps_its_targets_on_its_text(seed):
    torch.manual_seed(seed)
    polygons = [get_corners(-50, -12, 50, 12) @ get_axes(0.5) + (70, 50 + 10 * row) for row in range(16)]
    maps = torch.tensor(np.array([compute_targets(Scene(IMAGE, [polygon], [], [])) for polygon in polygons]))
    images = (255 * maps[:, 0, TEXT]).repeat_interleave(4, 1).repeat_interleave(4, 2)[..., None].expand(-1, -1, -1, 3)
    images, maps = jitter_batch(images.byte(), maps)
    brightness = images.mean(3)[:, ::4, ::4]
    assert (brightness[maps[:, 0, TEXT] == 1] > 100).float().mean() > 0.97
    assert (brightness[maps[:, 0, TEXT] == 0] < 100).float().mean() > 0.99
    left, right = maps[:, 0, SIN].chunk(2, dim=-1)
    assert left.min() == 0 < left.max()
    assert right.min() < 0 == right.max()
    assert maps[:, 0, COS].min() == 0
