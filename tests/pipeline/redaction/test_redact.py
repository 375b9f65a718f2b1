"""`Reader.redact`, with the default models."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from pipeline import Reader, load
from tests.pipeline.videos import FONT, render_frame

LABELS = [("Name John Smith", 20, 30), ("Phone 555 0123", 20, 110)]


def compute_coverage(data, *labels):
    """Return the fraction of the labels' foreground pixels that are black in the encoded image `data`."""
    is_foreground = render_frame(*labels)[..., 0] < 200
    return (load(data).pixels[is_foreground] == 0).all(axis=1).mean()


@pytest.mark.parametrize("options", [{}, {"min_confidence": 1.0}, {"allow": "7"}])
def test_covers_all_text_whatever_the_reader_options(options):
    assert compute_coverage(Reader(**options).redact(render_frame(*LABELS)), *LABELS) == 1


@pytest.mark.parametrize("min_confidence", [None, 1.0])
def test_match_spans_words_and_leaves_the_others(min_confidence):
    redacted = Reader(min_confidence=min_confidence).redact(render_frame(*LABELS), r"\d{3} \d{4}")
    assert compute_coverage(redacted, ("555 0123", 20 + FONT.getlength("Phone "), 110)) == 1
    assert compute_coverage(redacted, LABELS[0], ("Phone", 20, 110)) == 0


def test_covers_light_and_dark_text_on_transparency():
    image = Image.new("RGBA", (320, 192))
    for (text, left, top), color in zip(LABELS, ("white", "black"), strict=True):
        ImageDraw.Draw(image).text((left, top), text, color, FONT)
    pixels = np.asarray(Image.open(io.BytesIO(Reader().redact(image))))
    assert (pixels[np.asarray(image)[..., 3] > 0] == (0, 0, 0, 255)).all()
