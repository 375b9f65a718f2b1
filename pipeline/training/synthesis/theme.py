"""The fonts, colors and vocabulary of one rendered page."""

import random
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from pipeline.training.synthesis import tokens
from pipeline.training.synthesis.canvas import Canvas, Color, TextStyle, mix_colors, sample_color, sample_text_color
from pipeline.training.synthesis.fonts import EM, Font, FontCollection
from pipeline.training.synthesis.lettering import render_word, sample_typeface
from pipeline.training.synthesis.texts import TextSampler

_VOCABULARY_SIZE = 60  # tokens per page; each is rendered once
_MONOSPACED_DRAWS = 40


@dataclass(frozen=True)
class Theme:
    rng: random.Random
    font: Font
    words: list[str]
    illustration: np.ndarray  # uint8 (height, width, 3), without text
    background: Color
    body: TextStyle
    heading: TextStyle

    def create_canvas(self, width: float, height: float, em_pixels: float | None = None) -> Canvas:
        """By default, a larger page gets fewer pixels per em, which bounds its rendering time."""
        default = min(max(self.rng.uniform(750, 1000) / (width * height) ** 0.5, 12), EM)
        return Canvas(width, height, em_pixels or default, self.background)

    def mix_rule_color(self) -> Color:
        return mix_colors(self.background, self.body.color, self.rng.choice([0.15, 0.3, 0.6, 1, 1]))

    def sample_token(self) -> str:
        """Return a word of running text, or sometimes a number, a symbol or a word with punctuation."""
        word = self.rng.choice(self.words)
        kind = self.rng.random()
        if kind < 0.1:
            return word + self.rng.choice(",,,...:;?!")
        if kind < 0.13:
            return tokens.sample_number(self.rng)
        if kind < 0.15:
            return tokens.add_marks(word, self.rng)
        if kind < 0.17:
            return self.rng.choice(tokens.SYMBOLS)
        return word.capitalize() if kind < 0.27 else word

    def sample_phrase(self, max_width: float, max_word_count: int = 3, style: TextStyle | None = None) -> str:
        """Return up to `max_word_count` words that fit in `max_width` em, or an empty string."""
        style = style or self.body
        words = [self.rng.choice(self.words).capitalize()]
        words += [self.sample_token() for _ in range(self.rng.randrange(max_word_count))]
        if self.rng.random() < 0.15:
            words = [word.upper() for word in words]
        while words and style.measure_text(" ".join(words)) > max_width:
            words.pop()
        return " ".join(words)

    def vary_style(self, probability: float = 0.12) -> TextStyle:
        """Return the body style, or with `probability` an underlined, struck, bold or muted one."""
        if self.rng.random() > probability:
            return self.body
        return self.rng.choice(
            [
                replace(self.body, rule_offset=self.rng.uniform(0.06, 0.2), color=self.heading.color),
                replace(self.body, rule_offset=-self.rng.uniform(0.24, 0.36)),
                replace(self.heading, size=1),
                replace(self.body, color=mix_colors(self.body.color, self.background, 0.5)),
            ]
        )


def create_style(font: Font, color: Color, rng: random.Random, tracking: float = 0) -> TextStyle:
    """`tracking` is the extra space between letters, in em."""
    render = cache(partial(render_word, font, tracking=tracking * EM))
    space_width = max(font.get_space_width() / EM * rng.uniform(0.95, 1.2), 0.22) + max(tracking, 0) * rng.uniform(
        1.8, 2.4
    )
    return TextStyle(render, 1, color, space_width)


def _choose_body_font(
    fonts: FontCollection, default: Font, sample: str, is_monospaced: bool, rng: random.Random
) -> Font:
    """Return the plainest of a few fonts that cover `sample`; a monospaced one if requested and found."""
    candidates = [default]
    for _ in range(_MONOSPACED_DRAWS if is_monospaced else 1):
        if font := fonts.choose_font(sample, rng):
            narrow, wide = map(font.get_glyph, "im")
            if is_monospaced and narrow and wide and narrow.advance == wide.advance:
                return font
            candidates.append(font)
    return max(candidates[:2], key=lambda font: font.latin_weight or 0)


def sample_theme(
    fonts: FontCollection, texts: TextSampler, illustration: np.ndarray, is_monospaced: bool, rng: random.Random
) -> Theme:
    heading_font, words = sample_typeface(fonts, texts, _VOCABULARY_SIZE, rng)
    words = [word.lower() for word in words if word.isalpha() or not word.isascii()] or words
    # Word lists underweight the short words that running text is full of.
    words += [word[: rng.randint(1, 4)] for word in words[::2] if word.isalpha()]
    font = _choose_body_font(fonts, heading_font, max(rng.choices(words, k=3)), is_monospaced, rng)
    white = (255, 255, 255)
    [background] = rng.choices(
        [
            white,
            mix_colors(white, sample_color(rng), rng.uniform(0, 0.3)),
            mix_colors((0, 0, 0), sample_color(rng), rng.uniform(0, 0.3)),
            sample_color(rng),
        ],
        [35, 30, 23, 12],
    )
    body = create_style(font, sample_text_color(background, rng), rng, rng.choice([0, 0, 0, rng.gauss(0.01, 0.02)]))
    tracking = rng.uniform(0.1, 0.5) if rng.random() < 0.15 else 0
    heading = create_style(rng.choice([font, heading_font]), sample_text_color(background, rng), rng, tracking)
    return Theme(rng, font, words, illustration, background, body, replace(heading, size=rng.uniform(1, 2.2)))
