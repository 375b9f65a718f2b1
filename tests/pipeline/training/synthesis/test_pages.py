import random

import cv2
import numpy as np
import pytest

from ocrbase.geometry import measure_polygon
from pipeline.training.detector.scenes import Scene
from pipeline.training.synthesis.canvas import Canvas
from pipeline.training.synthesis.fonts import FontCollection
from pipeline.training.synthesis.pages import LAYOUTS, PageSynthesizer, crop_page
from pipeline.training.synthesis.texts import TextSampler
from pipeline.training.synthesis.theme import create_style, sample_theme

FONTS = FontCollection([])
TEXTS = TextSampler(["harbour", "mill", "quay", "lighthouse", "of", "ferry"])
WHITE = np.full((256, 256, 3), 255, np.uint8)
STYLE = create_style(FONTS.fonts[0], (0, 0, 0), random.Random(0))


def write_page(*lines):
    canvas = Canvas(24, 2 * len(lines) + 1, 20, (255, 255, 255))
    for row, line in enumerate(lines):
        canvas.write_text(line, 1, 2 * row + 2, STYLE)
    return canvas.to_page()


def test_word_boxes_hold_their_marks_and_isolated_symbols_are_words():
    page = write_page('-0.50 = __main__ + "$9"', "-")
    assert page.continues_line.tolist() == [False, True, True, True, True, False]
    assert (page.boxes[:, 3] - page.boxes[:, 1]).min() > 0.7 * 20
    image = page.image.copy()
    for left, top, right, bottom in page.boxes.round().astype(int):
        assert image[top:bottom, left:right].min() < 128
        image[top:bottom, left:right] = 255
    assert image.min() > 180


def test_a_run_of_spaces_ends_a_line():
    assert write_page("mill quay" + " " * 12 + "4.50").continues_line.tolist() == [False, True, False]


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.render.__name__)
@pytest.mark.parametrize("seed", range(3))
def test_every_box_of_a_layout_is_on_text_and_no_two_overlap_much(layout, seed):
    page = layout.render(sample_theme(FONTS, TEXTS, WHITE, False, random.Random(seed)))
    counts = np.zeros(page.image.shape[:2], int)
    assert len(page.boxes)
    for left, top, right, bottom in page.boxes.round().astype(int).clip(0):
        counts[top:bottom, left:right] += 1
        window = page.image[top:bottom, left:right]
        assert not window.size or np.ptp(window, axis=(0, 1)).max() > 10
    assert (counts > 1).sum() < 0.03 * (counts > 0).sum()


@pytest.mark.parametrize("is_photographed", [False, True])
@pytest.mark.parametrize("text_height", [3, 8, 14, 40])
def test_a_crop_has_the_requested_text_height_and_its_polygons_on_the_text(text_height, is_photographed):
    page = write_page(*["Lighthouse quay by ferry"] * 12)
    crop = crop_page(page, text_height, WHITE, is_photographed, random.Random(1))
    assert np.median([measure_polygon(p)[1] for p in crop.polygons]) == pytest.approx(text_height, rel=0.15)
    labelled = np.zeros((256, 256), np.uint8)
    for polygon in crop.polygons:
        cv2.fillConvexPoly(labelled, (polygon - 0.5).round().astype(np.int32), 1)
    darkness = 255 - crop.image[..., 0].astype(int)
    darkness[cv2.dilate((crop.image[..., 0] == 115).astype(np.uint8), np.ones((3, 3))) > 0] = 0  # gray padding
    assert darkness[labelled > 0].sum() > 0.9 * darkness[darkness > 20].sum()
    assert all(crop.polygons[left][0, 0] < crop.polygons[right][0, 0] for left, right in crop.links)


def test_text_in_the_background_never_shows_without_its_label():
    image = np.full((256, 256, 3), (1, 254, 3), np.uint8)
    background = Scene(image, [np.array([[0, 0], [9, 0], [9, 9], [0, 9]], float)], [], [])
    synthesizer = PageSynthesizer(FONTS, TEXTS)
    rng = random.Random(0)
    assert not any((synthesizer(background, rng).image == image).all(axis=2).any() for _ in range(40))
