"""The appearance of rendered letters: font, spacing, size, weight, outlines and shadows."""

import random
import textwrap
from typing import NamedTuple

import cv2
import numpy as np

from pipeline.training.synthesis.fonts import EM, Font, FontCollection, Glyph, TextLayout
from pipeline.training.synthesis.texts import TextSampler

_MAX_WORD_LENGTH = 14  # Text in a script without spaces is split into runs of this length.
_MAX_ATTEMPTS = 200


class Typeface(NamedTuple):
    """A font, and words of one language that it can render."""

    font: Font
    words: list[str]


def sample_typeface(fonts: FontCollection, texts: TextSampler, word_count: int, rng: random.Random) -> Typeface:
    """Return about `word_count` tokens of one language and a font for them. Raises ValueError if no font fits."""
    for _ in range(_MAX_ATTEMPTS):
        tokens = texts.sample_line(rng, word_count).split()
        words = [run for token in tokens for run in textwrap.wrap(token, rng.randint(8, _MAX_WORD_LENGTH))]
        font = fonts.choose_font(max(rng.choices(words, k=3)), rng)
        if font and (words := list(filter(font.covers, words))):
            return Typeface(font, words)
    raise ValueError("no font covers the words to render: check --fonts and --words")


def render_word(font: Font, word: str, tracking: float = 0) -> Glyph | None:
    """Return the word as one bitmap, or None if `font` lacks a character. `tracking` is in pixels."""
    if not word or not font.covers(word):
        return None
    try:
        setting = font.lay_out(word, tracking)
    except ValueError:
        return None
    first, last = (font.get_glyph(character) if character.isascii() else None for character in (word[0], word[-1]))
    left_bearing = max(first.left, 0) if first else 1
    right_bearing = max(last.advance - last.left - last.bitmap.shape[1], 0) if last else 1
    return Glyph(
        setting.bitmap, left_bearing, -setting.baseline, left_bearing + setting.bitmap.shape[1] + right_bearing
    )


def typeset(font: Font, text: str, rng: random.Random) -> TextLayout:
    """Lay out `text` with random letter spacing, and sometimes an oversized initial or jittered letters."""
    kind = rng.random()
    tracking = rng.uniform(0.1, 0.55) if kind < 0.1 else rng.uniform(-0.09, -0.03) if kind < 0.2 else rng.gauss(0, 0.03)
    initial_scale = rng.uniform(1.15, 1.9) if rng.random() < 0.1 and text[0].isupper() else 1
    jitter = rng.uniform(0.3, 1) * (rng.random() < 0.07)

    def vary_glyph(index: int, glyph: Glyph) -> Glyph:
        if jitter:
            return glyph.transform(
                1 + jitter * rng.uniform(-0.13, 0.13), jitter * rng.gauss(0, 9), jitter * rng.gauss(0, 3)
            )
        return glyph.transform(initial_scale) if index == 0 and initial_scale != 1 else glyph

    return font.lay_out(text, tracking * EM, (0.2 + 0.45 * rng.random() ** 2) * EM, vary_glyph)


def decorate(mask: np.ndarray, rng: random.Random) -> np.ndarray:
    """Return uint8 (height, width, 2): the letters of `mask`, uint8 (height, width), and their outline or shadow.

    The letters may become bolder, hollow, dotted or eroded.
    """
    kind = rng.random()
    edge = np.zeros_like(mask)
    if rng.random() < 0.15:
        mask = cv2.dilate(mask, np.ones((rng.randint(1, 3), rng.randint(2, 3)), np.uint8))
    if kind < 0.13:
        edge = cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (rng.choice([3, 5, 7]),) * 2))
        if kind < 0.03:
            mask = cv2.subtract(edge, mask)
            edge = np.zeros_like(mask)
    elif kind < 0.25:
        dx = rng.uniform(-1.3, 1.3)
        dy = rng.uniform(-0.7, 1.3)
        for step in range(1, rng.randint(3, 6)):
            edge = cv2.max(edge, np.roll(mask, (round(dy * step), round(dx * step)), (0, 1)))
    elif kind < 0.27:
        pitch = rng.randint(3, 5)
        mask = cv2.dilate(mask, np.ones((2, 2), np.uint8))
        mask[::pitch] = 0
        mask[:, ::pitch] = 0
    elif kind < 0.31:
        rows, columns = (side // rng.randint(3, 7) + 1 for side in mask.shape)
        noise = np.frombuffer(rng.randbytes(rows * columns), np.uint8).reshape(rows, columns)
        mask = mask * (cv2.resize(noise, mask.shape[::-1]) > rng.randint(50, 95))
    return cv2.merge([mask, edge])
