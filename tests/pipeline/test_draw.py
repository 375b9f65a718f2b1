import numpy as np
import pytest

from pipeline import Line, Result, Word
from pipeline import draw as drawing
from pipeline.fonts import FontSelector, get_system_fonts


def build_result(width, height, text):
    quad = ((0, 0), (width, 0), (width, height // 4), (0, height // 4))
    return Result(width, height, [Line(quad, 1, [Word(quad, 1, text)], "regions", text)])


@pytest.mark.parametrize(("shape", "size"), [((1, 1), (640, 640)), ((30, 3000), (1600, 16)), ((3000, 1), (1, 1600))])
def test_any_shape_can_be_drawn_and_the_image_is_unchanged(shape, size):
    pixels = np.zeros((*shape, 3), np.uint8)
    assert drawing.draw(pixels, build_result(*shape[::-1], "a long line " * 30)).size == size
    assert not pixels.any()


@pytest.mark.parametrize("get_fonts", [get_system_fonts, lambda: FontSelector([])])
def test_a_label_stays_in_the_image_and_off_its_line(get_fonts, monkeypatch):
    monkeypatch.setattr(drawing, "get_system_fonts", get_fonts)
    pixels = np.asarray(drawing.draw(np.zeros((480, 640, 3), np.uint8), build_result(640, 480, "Café")))
    rows = np.flatnonzero((pixels.min(2) > 200).any(1))
    assert len(rows) >= 8 and rows.min() > 120
