from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from detection import DEFAULT_MODEL_DIRECTORY
from detection.classifier import BoostedTreeClassifier
from detection.guided.atlas import create_atlases
from detection.guided.characters import create_word_candidates
from detection.guided.config import DEFAULT_CONFIG
from detection.guided.detector import GuidedDetector
from detection.guided.gaps import GAP_FEATURES, split_segments
from detection.guided.lines import Grouping, LineSplitter
from detection.guided.proposals import label_line_kernels, propose_words
from detection.guided.verifier import CROP_SIZE, SPACE_HEAD, TEXT_HEAD, extract_gap_crop, extract_word_crop
from detection.lines import Row
from ocrbase.geometry import interpolate_edges, measure_polygon
from tests.rendering import render_image, rotate_image

WORDS = ["Harbour", "Market", "Station", "Bridge", "Garden", "Tunnel", "Castle", "Meadow", "Temple", "Forest"]


@pytest.fixture(scope="module")
def detector():
    return GuidedDetector(DEFAULT_MODEL_DIRECTORY)


def propose(detector, rgb):
    prior = detector.prior.predict_maps(rgb, DEFAULT_CONFIG.prior)
    proposals = propose_words(prior, label_line_kernels(prior, DEFAULT_CONFIG.proposals), DEFAULT_CONFIG.proposals)
    return prior, proposals.take(proposals.polygons[:, 0, 0].argsort())


def create_confident_candidates(detector, rgb, proposals):
    [atlas] = create_atlases(rgb, proposals, DEFAULT_CONFIG.characters.atlas)
    found, _ = create_word_candidates(atlas, detector.classifiers["letters"], DEFAULT_CONFIG.characters)
    found.candidates.logits[:] = 5
    return found


def render_page(size, font_size, row_count, column_count):
    """Return a page of random words, and their centers."""
    image = Image.new("RGB", size, "white")
    font = ImageFont.load_default(font_size)
    rng = np.random.default_rng(0)
    centers = []
    for row in range(row_count):
        x = 60
        y = 60 + 1.3 * font_size * row
        for word in rng.choice(WORDS, column_count):
            ImageDraw.Draw(image).text((x, y), word.lower(), "black", font, "lm")
            centers.append((x + font.getlength(word.lower()) / 2, y))
            x += font.getlength(word.lower()) + 0.35 * font_size
    return np.asarray(image), np.array(centers)


def render_table(seed, row_count=10):
    """Return rows of a word and two digits, the digits' centers, and the font size."""
    rng = np.random.default_rng(seed)
    font_size = int(rng.integers(20, 32))
    pitch = rng.uniform(1.25, 1.6) * font_size
    cells = [(font_size * x, pitch * (row + 1.5)) for row in range(row_count) for x in (8, 11)]
    texts = [(word, font_size * 3.5, y, font_size) for word, (_, y) in zip(WORDS, cells[::2], strict=False)]
    texts += [(str(rng.integers(2, 10)), *cell, font_size) for cell in cells]
    return render_image((font_size * 13, int(pitch * (row_count + 2))), *texts), np.array(cells), font_size


def add_noise(rgb, deviation):
    return (rgb + np.random.default_rng(0).normal(0, deviation, rgb.shape)).clip(0, 255).astype(np.uint8)


def get_word_centers(detection):
    return np.array([word.polygon.mean(axis=0) for line in detection.lines for word in line.words])


def measure_distances(expected, predicted):
    return np.linalg.norm(expected[:, None] - predicted, axis=2).min(axis=1)


@pytest.mark.parametrize(("size", "font_size"), [((2480, 3508), 30), ((3840, 2160), 14), ((720, 12000), 16)])
def test_fine_print_in_a_large_image_is_found_with_one_mser_call(detector, monkeypatch, size, font_size):
    calls = []
    create_mser = cv2.MSER_create
    monkeypatch.setattr(cv2, "MSER_create", lambda *args, **kwargs: calls.append(1) or create_mser(*args, **kwargs))
    rgb, centers = render_page(size, font_size, 20, 9)
    detection = detector.detect(rgb)
    assert [len(line.words) for line in detection.lines] == [9] * 20
    assert measure_distances(centers, get_word_centers(detection)).max() < 0.4 * font_size
    assert len(calls) == 1


@pytest.mark.parametrize("degrees", [7, 45, 90])
def test_a_rotated_page_keeps_its_lines(detector, degrees):
    rgb, _ = render_page((800, 480), 22, 12, 7)
    expected, lengths = (
        sorted(measure_polygon(line.quad)[0] for line in detector.detect(image).lines)
        for image in (rgb, rotate_image(rgb, degrees))
    )
    assert len(lengths) == 12
    assert lengths == pytest.approx(expected, abs=5)


def test_several_atlases_give_the_result_of_one(detector):
    rgb, _ = render_page((800, 480), 22, 12, 7)
    prior = detector.prior.predict_maps(rgb, DEFAULT_CONFIG.prior)
    atlas_config = replace(DEFAULT_CONFIG.clear_print.atlas, max_area=30_000)
    config = replace(DEFAULT_CONFIG, clear_print=replace(DEFAULT_CONFIG.clear_print, atlas=atlas_config))
    one, several = (detector.detect_with_prior(rgb, prior, value, mask=True) for value in (DEFAULT_CONFIG, config))
    assert get_word_centers(several) == pytest.approx(get_word_centers(one))
    assert np.array_equal(several.mask, one.mask)


@pytest.mark.parametrize("noise", [0, 6])
@pytest.mark.parametrize("text", ["-0.50", "-25%", "$12.99", "_private", "(12)"])
def test_marks_belong_to_their_word(detector, text, noise):
    rgb = render_image((400, 160), (text, 200, 80, 44))
    ys, xs = np.nonzero(rgb[..., 0] < 128)
    rgb = add_noise(rgb, noise)
    [line] = detector.detect(rgb).lines
    points = np.concatenate([word.polygon for word in line.words])
    assert points.min(axis=0) == pytest.approx((xs.min(), ys.min()), abs=6)
    assert points.max(axis=0) == pytest.approx((xs.max() + 1, ys.max() + 1), abs=6)


@pytest.mark.parametrize("noise", [0, 6])
def test_the_mask_matches_the_rendered_pixels(detector, noise):
    rgb = render_image((480, 160), ("Harbour Street", 240, 80, 50))
    expected = rgb[..., 0] < 160
    rgb = add_noise(rgb, noise)
    mask = detector.detect(rgb, mask=True).mask > 0
    assert (mask & expected).sum() / (mask | expected).sum() > 0.95


@pytest.mark.parametrize("shape", [(1, 1), (3, 5000), (5000, 3), (17, 40000), (900, 1200)])
@pytest.mark.parametrize("sensitive", [False, True])
def test_a_blank_image_of_any_shape_has_no_text(detector, shape, sensitive):
    detection = detector.detect(np.full((*shape, 3), 200, np.uint8), mask=True, sensitive=sensitive)
    assert detection.lines == []
    assert detection.mask.shape == shape


@pytest.mark.parametrize(("end", "start", "word_count"), [(0.65, 0.35, 1), (0.42, 0.55, 2)])
def test_kernels_that_share_characters_are_one_word_whatever_the_gap_classifier_says(end, start, word_count):
    detector = GuidedDetector(DEFAULT_MODEL_DIRECTORY)
    rgb = render_image((640, 240), ("MONUMENTAL", 320, 120, 60))
    prior, whole = propose(detector, rgb)
    halves = whole.take(np.array([0, 0]))
    for index, (first, last) in enumerate([(0, end), (start, 1)]):
        top, bottom = interpolate_edges(whole.polygons[0], np.linspace(first, last, 8))
        halves.polygons[index] = np.concatenate([top, bottom[::-1]])
        halves.lengths[index] *= last - first
    # A space wherever two kernels meet, and nowhere else.
    stump = {
        "features": [[GAP_FEATURES.index("is_same_kernel")]],
        "thresholds": [[0.5]],
        "leaves": [[9, -9]],
        "bias": 0,
    }
    detector.classifiers["gaps"] = BoostedTreeClassifier(stump, GAP_FEATURES)
    found = create_confident_candidates(detector, rgb, halves)
    [line] = detector.split_words(rgb, prior, found, [Row(np.arange(2), 0)], [0], DEFAULT_CONFIG)
    assert len(line.words) == word_count


@pytest.mark.parametrize(("agreeing_cues", "line_count"), [(11, 1), (3, 2)])
def test_words_on_different_line_kernels_are_one_line_only_if_the_cues_agree(detector, agreeing_cues, line_count):
    rgb = render_image((640, 240), ("NORTH", 200, 120, 60), ("DOCKS", 440, 120, 60))
    candidates = create_confident_candidates(detector, rgb, propose(detector, rgb)[1]).candidates
    candidates.line_ids[:] = [1, 2]
    cue_labels = np.zeros((2, 11), int)
    cue_labels[1, agreeing_cues:] = 1
    splitter = LineSplitter(candidates, Grouping([], cue_labels, np.arange(3)), DEFAULT_CONFIG.lines)
    assert len(splitter.split_group(np.arange(2))) == line_count


@pytest.mark.parametrize("seed", range(4))
def test_splitting_keeps_every_candidate_once_whatever_the_line_kernels(detector, seed):
    rgb = rotate_image(render_table(seed)[0], 25 * seed)
    candidates = create_confident_candidates(detector, rgb, propose(detector, rgb)[1]).candidates
    count = len(candidates)
    candidates.line_ids[:] = np.random.default_rng(seed).integers(0, 8, count)
    splitter = LineSplitter(candidates, Grouping([], np.zeros((count, 11)), np.arange(count + 1)), DEFAULT_CONFIG.lines)
    assert sorted(index for row in splitter.split_group(np.arange(count)) for index in row.indices) == list(
        range(count)
    )


def test_vertical_text_beside_a_block_stays_one_line(detector):
    rgb = render_table(0)[0]
    side = np.rot90(render_image((len(rgb), 60), ("Departures", len(rgb) / 2, 30, 28)))
    quads = [line.quad for line in detector.detect(np.hstack([side, rgb])).lines]
    [height] = [np.ptp(quad[:, 1]) for quad in quads if quad[:, 0].max() < 60]
    assert height > 120


def test_the_verifier_decides_only_what_the_trees_are_uncertain_about(detector):
    rgb = render_image((640, 240), ("Harbour Street", 320, 120, 60))
    found = create_confident_candidates(detector, rgb, propose(detector, rgb)[1])
    railings = np.tile(np.uint8([0, 0, 200, 200, 200, 200]), (CROP_SIZE[1], CROP_SIZE[0] // 6))
    crops = [extract_word_crop(rgb, found.candidates, 0), railings]
    config = DEFAULT_CONFIG.verifier
    logits = detector.verifier.refine_logits(TEXT_HEAD, np.array([0, 0, -6]), np.True_, crops.__getitem__, config)
    assert logits[0] > 1.4
    assert logits[1] < -0.85
    assert logits[2] == -6

    segments = split_segments(found, [Row(np.arange(2), 0)], DEFAULT_CONFIG.words)
    logits = detector.verifier.refine_logits(
        SPACE_HEAD, np.zeros(len(segments) - 1), np.True_, lambda i: extract_gap_crop(rgb, found, segments, i), config
    )
    assert np.array_equal(logits > 0, np.diff(segments.candidate_ids) > 0)


@pytest.mark.parametrize("noise", [0, 4])
@pytest.mark.parametrize("row_count", [3, 5, 10])
@pytest.mark.parametrize("seed", range(4))
def test_each_digit_of_a_table_is_a_line_of_its_own(detector, seed, row_count, noise):
    rgb, cells, font_size = render_table(seed, row_count)
    rgb = add_noise(rgb, noise)
    centers = np.array([line.quad.mean(axis=0) for line in detector.detect(rgb).lines])
    assert len(centers) == 3 * row_count
    assert measure_distances(cells, centers).max() < 0.3 * font_size


def test_the_raised_cents_of_a_price_are_found_once(detector):
    rgb = render_image(
        (520, 320), ("Whole milk", 130, 35, 34), ("$", 95, 140, 70), ("12", 220, 190, 180), ("99", 385, 145, 80)
    )
    quads = [word.quad for line in detector.detect(rgb).lines for word in line.words]
    for point in (95, 140), (250, 190), (385, 145):
        assert sum(cv2.pointPolygonTest(quad.astype(np.float32), point, False) > 0 for quad in quads) == 1
