"""The default models, from pixels to text."""

import io
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import detection
from pipeline import Reader
from pipeline import reader as reader_module
from tests.rendering import render_image, rotate_image

SAMPLE = Path(__file__).parents[2] / "scene.jpg"
SIGN = render_image((640, 480), ("Fresh Bread", 320, 180, 64), ("Open daily until 18:30", 320, 290, 36))
TEXT = "Fresh Bread\nOpen daily until 18:30"


@pytest.fixture(scope="module")
def reader():
    return Reader()


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_sign_gives_lines_words_and_a_mask(preset):
    result = Reader(preset).run(SIGN, mask=True)
    assert result.text == TEXT
    assert [(len(line.words), line.source) for line in result.lines] == [(2, "regions"), (4, "regions")]
    assert [(line.block, line.row) for line in result.lines] == [(0, 0), (0, 1)]
    foreground = SIGN[..., 0] < 128
    mask = result.mask == 255
    assert (foreground & mask).sum() / (foreground | mask).sum() > 0.8


def test_word_boxes_are_tight(reader):
    image = render_image((500, 300), ("Platform", 250, 150, 70))
    rows, columns = np.nonzero(image[..., 0] < 128)
    [word] = reader.detect(image).words
    assert word.text is None
    expected = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert [*word.quad[0], *word.quad[2]] == pytest.approx(expected, abs=4)


@pytest.mark.parametrize("degrees", [20, -45, 90, 180, 270])
def test_any_direction_is_read_and_shown_by_the_quad(reader, degrees):
    result = reader.run(rotate_image(SIGN, degrees))
    assert result.text == TEXT
    for quad in (item.quad for item in (*result.lines, *result.words)):
        assert np.angle(np.subtract(quad[1], quad[0]) @ [1, -1j] / np.exp(1j * np.radians(degrees))) == pytest.approx(
            0, abs=0.15
        )


def test_stacked_letters(reader):
    assert reader.run(render_image((400, 500), ("H\nO\nT\nE\nL", 200, 250, 56))).text == "HOTEL"


@pytest.mark.parametrize(
    ("size", "text", "font_size"),
    [
        ((640, 480), "7", 60),
        ((4000, 3000), "Serial number 4821", 40),
        ((900, 600), "EXIT", 400),
        ((3000, 30), "Keep left", 22),
        ((120, 40), "Sale", 28),
    ],
)
def test_text_of_any_size(reader, size, text, font_size):
    assert reader.run(render_image(size, (text, size[0] / 2, size[1] / 2, font_size))).text == text


@pytest.mark.parametrize(("size", "font_size"), [((1920, 1080), 14), ((3840, 2160), 24), ((2480, 3508), 30)])
def test_fine_print_in_a_large_image(reader, size, font_size):
    rows = ["green tea with lemon and black coffee to share", "fresh orange and mint with warm bread and butter"] * 5
    texts = [(row, 15 * font_size, font_size * (3 + 1.3 * index), font_size) for index, row in enumerate(rows)]
    lines = reader.run(render_image(size, *texts)).text.splitlines()
    assert len(lines) == 10 and sum(map(str.__eq__, lines, rows)) >= 8


def test_scattered_labels_are_not_taken_for_large_letters(reader):
    words = ["Settings", "Download", "History", "Account", "Privacy"]
    texts = [(word, 200 + 960 * column, 600 + 216 * row, 28) for row, word in enumerate(words) for column in range(4)]
    assert sorted(reader.run(render_image((3840, 2160), *texts, background=(250,) * 3)).text.split()) == sorted(
        words * 4
    )


def test_columns_of_dense_print_stay_separate(reader):
    rows = ["green tea with lemon", "black coffee to share", "fresh orange and mint", "warm bread and butter"] * 6
    texts = [(row, x, 40 + 30 * index, 22) for x in (160, 450) for index, row in enumerate(rows)]
    lines = reader.run(render_image((620, 780), *texts)).text.splitlines()
    assert len(lines) == 48
    assert sum(line == row for line, row in zip(lines, rows * 2, strict=True)) >= 46


@pytest.mark.parametrize(
    ("preset", "shape"),
    [*product(["default", "paper"], [(1, 1), (2, 700), (700, 2)]), ("default", (300, 400)), ("paper", (60, 80))],
)
def test_blank_and_noisy_images_give_no_lines(preset, shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    for image in noise, np.zeros_like(noise):
        result = Reader(preset).run(image, mask=True)
        assert (result.lines, result.mask.shape) == ((), shape)


def test_every_kind_of_source_gives_the_same_result(reader):
    data = SAMPLE.read_bytes()
    sources = [str(SAMPLE), data, Image.open(io.BytesIO(data)), np.asarray(Image.open(SAMPLE))]
    expected = reader.run(SAMPLE).lines
    assert len(expected) == 5
    assert all(reader.run(source).lines == expected for source in sources)


def test_threads_share_one_reader(reader):
    images = [rotate_image(SIGN, degrees) for degrees in range(0, 80, 20)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(reader.run, images)) == [Reader(threads=1).run(image) for image in images]


def test_crops_read_back(reader):
    words = reader.run(rotate_image(SIGN, 180), crops=True).words
    assert [reader.read(word.crop).text for word in words] == TEXT.split()


def test_options_constrain_and_filter(tmp_path):
    (tmp_path / "words.txt").write_bytes("\ufeffFRESH\r\n\r\nBREAD\r\n".encode())
    assert Reader(lexicon=tmp_path / "words.txt", min_confidence=0.5).run(SIGN).text == "FRESH BREAD"
    [time] = Reader(allow="0123456789:", min_confidence=0.5).run(SIGN).words
    assert (time.text, time.quad) == ("18:30", Reader().run(SIGN).words[-1].quad)


def test_a_table_is_read_across(reader):
    rows = [("Tomato soup", "4.50"), ("Garlic bread", "3.20"), ("Grilled salmon", "14.90")]
    texts = [
        (text, x, 50 + 60 * index, 30)
        for index, row in enumerate(rows)
        for text, x in zip(row, (150, 500), strict=True)
    ]
    [block] = reader.run(rotate_image(render_image((600, 220), *texts), 10)).blocks
    assert block.text == "\n".join("\t".join(row) for row in rows)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_explain_outlines_the_text_at_every_stage(preset):
    stages = Reader(preset).explain(SIGN)
    assert {"regions", "groups-stroke", "consensus", "lines"} <= set(stages)
    assert ("prior" in stages) == (preset == "default")
    foreground = cv2.resize(SIGN, stages["lines"].shape[1::-1])[..., 0] < 128
    text_distances = cv2.distanceTransform(np.uint8(~foreground), cv2.DIST_L2, 3)
    for name, image in stages.items():
        background = image[0, 0].astype(int)
        is_marked = (image - background).max(2) > 40
        mark_distances = cv2.distanceTransform(np.uint8(~is_marked), cv2.DIST_L2, 3)
        if preset == "paper" or name in ("prior", "lines"):
            assert np.mean(mark_distances[foreground] < 50) > 0.95, f"{name} leaves text unmarked"
        else:  # The default detector clusters only a sample of each line's regions.
            assert is_marked[: len(image) // 2].any() and is_marked[len(image) // 2 :].any(), f"{name} misses a line"
        assert np.mean(text_distances[is_marked] < 50) > 0.95, f"{name} marks the background"


def test_explain_gives_each_line_its_own_color(reader):
    image = reader.explain(SIGN)["lines"]
    scale = len(image) / len(SIGN)
    colors = []
    for line in reader.detect(SIGN).lines:
        x, y = np.round(scale * np.mean(line.quad[:2], axis=0)).astype(int)
        colors.append(max(image[y - 3 : y + 4, x].tolist(), key=max))
    assert [max(color) for color in colors] == [255, 255]
    assert np.abs(np.subtract(*colors)).max() > 100


def raise_error(*arguments):
    raise AssertionError("this model must not be loaded")


def test_detect_does_not_load_the_recognizer(monkeypatch):
    monkeypatch.setattr(reader_module, "Recognizer", raise_error)
    assert len(Reader().detect(SIGN).words) == 6


def test_read_does_not_load_the_detector(monkeypatch):
    monkeypatch.setattr(detection, "load_detector", raise_error)
    assert Reader().read(SIGN[140:220, 130:510]).text == "Fresh Bread"


@pytest.mark.parametrize("option", ["detector", "recognizer"])
def test_a_bad_model_directory_is_refused_at_once(option, tmp_path):
    with pytest.raises(ValueError, match="not a model directory"):
        Reader(**{option: tmp_path})


def test_threads_limits_opencv(monkeypatch):
    thread_counts = []
    monkeypatch.setattr(cv2, "setNumThreads", thread_counts.append)
    Reader()
    Reader(threads=1)
    assert thread_counts == [1]
