import random

import numpy as np
import pytest
from PIL import Image

from evaluation.datasets import Item, Sample
from ocrbase.geometry import get_corners
from pipeline.training.datasets import SkippedSamples
from pipeline.training.detector.scene_views import augment_scene, sample_crop
from pipeline.training.detector.scenes import Scene, compute_pixel_limit, link_words, read_scenes


def test_only_consecutive_words_of_a_line_are_linked():
    polygons = [get_corners(10, 20, 90, 44), get_corners(102, 20, 180, 44), get_corners(10, 60, 90, 84)]
    assert link_words([*polygons, get_corners(230, 20, 250, 44)]) == [(0, 1)]


@pytest.mark.parametrize(("text", "expected"), [("Harbour", True), ("Old Harbour", False), (None, False)])
def test_phrases_and_untranscribed_boxes_are_not_word_labels(tmp_path, text, expected):
    Image.new("RGB", (200, 100)).save(path := tmp_path / "image.png")
    items = Item(get_corners(10, 20, 90, 44), text), Item(get_corners(102, 20, 180, 44), text)
    [scene] = read_scenes([Sample("image", path, items)], SkippedSamples(), "test")
    assert scene.has_word_labels == expected
    assert scene.links == [(0, 1)] * expected


def test_scenes_are_read_in_order_without_the_unreadable_ones(tmp_path):
    samples = [Sample("missing", None)]
    for width in range(1, 71):
        Image.new("RGB", (width, 4)).save(path := tmp_path / f"{width}.png")
        samples.append(Sample(path.stem, path))
    assert [scene.image.shape[1] for scene in read_scenes(samples, SkippedSamples(), "test")] == list(range(1, 71))


def test_small_images_leave_their_memory_budget_to_large_ones(tmp_path):
    samples = [Sample("missing", None), Sample("broken", tmp_path / "broken.png")]
    (tmp_path / "broken.png").write_text("not an image")
    for index, side in enumerate([10, 10, 100, 200]):
        Image.new("L", (side, side)).save(path := tmp_path / f"{index}.png")
        samples.append(Sample(path.stem, path))
    assert compute_pixel_limit(samples, 10_200) == 5_000
    assert compute_pixel_limit(samples, 30_200) == 20_000
    assert compute_pixel_limit(samples, 60_000) > 200 * 200


@pytest.mark.parametrize("seed", range(5))
def test_a_crop_moves_labels_with_pixels(seed):
    image = np.zeros((600, 800, 3), np.uint8)
    image[200:260, 300:420] = 255
    crop = sample_crop(Scene(image, [get_corners(300, 200, 420, 260)], [], []), random.Random(seed), on_text=True)
    centroid = np.argwhere(crop.image[..., 0] > 180).mean(axis=0)[::-1] + 0.5
    assert centroid == pytest.approx(crop.polygons[0].mean(axis=0), abs=1)


@pytest.mark.parametrize("seed", range(5))
def test_a_crop_drops_invisible_words_and_renumbers_their_links(seed):
    polygons = [get_corners(x, y, x + 40, y + 20) for y in (20, 1900) for x in (20, 70)]
    scene = Scene(np.zeros((2000, 200, 3), np.uint8), polygons, [], [(0, 1), (2, 3)])
    crop = sample_crop(scene, random.Random(seed), on_text=True)
    assert len(crop.polygons) == 2
    assert crop.links == [(0, 1)]


@pytest.mark.parametrize("seed", range(5))
def test_an_augmented_scene_keeps_its_labels_on_its_text(seed):
    image = np.full((200, 300, 3), 40, np.uint8)
    image[90:110, 120:160] = 230
    scene = augment_scene(Scene(image, [get_corners(120, 90, 160, 110)], [], []), random.Random(seed))
    difference = abs(scene.image.astype(int) - scene.image[0, 0]).sum(axis=2)
    centroid = np.argwhere(difference > difference.max() / 2).mean(axis=0)[::-1]
    assert centroid == pytest.approx(scene.polygons[0].mean(axis=0), abs=2)
