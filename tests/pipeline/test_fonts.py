from pathlib import Path

import pytest
from PIL import ImageFont

from pipeline import fonts
from pipeline.fonts import FontSelector


@pytest.fixture
def latin_font(tmp_path):
    path = tmp_path / "latin.ttf"
    path.write_bytes(ImageFont.load_default(10).font_bytes)
    return path


def test_the_first_font_that_has_the_glyphs_is_selected(tmp_path, latin_font):
    damaged_font = tmp_path / "damaged.ttf"
    damaged_font.write_bytes(b"not a font")
    blank_font = Path(fonts.__file__).parent / "output/formats/pdf/blank.ttf"
    runs = FontSelector([damaged_font, blank_font, latin_font]).split_runs("Gate 5", 12)
    assert [(text, font.path) for text, font in runs if text != " "] == [("Gate", latin_font), ("5", latin_font)]


def test_a_character_that_no_font_has_is_a_question_mark(latin_font):
    assert [text for text, _ in FontSelector([latin_font]).split_runs("Gate 東5", 12)] == ["Gate", " ", "?", "5"]
    assert "".join(text for text, _ in FontSelector([]).split_runs("Café", 12)) == "Cafe"


def test_words_of_a_right_to_left_line_are_drawn_from_its_end(latin_font):
    assert [text for text, _ in FontSelector([latin_font]).split_runs("שער 12", 12)] == ["12", " ", "???"]
