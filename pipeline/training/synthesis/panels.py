"""Layouts with a few large words: displays, price tags, number plates and headlines. Lengths are in em."""

import random
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np

from pipeline.training.synthesis import tokens
from pipeline.training.synthesis.canvas import Canvas, Page, TextStyle, mix_colors, sample_color, sample_text_color
from pipeline.training.synthesis.fonts import EM, Glyph
from pipeline.training.synthesis.patterns import SEGMENT_NUMBERS, fill_pattern
from pipeline.training.synthesis.theme import Theme, create_style
from pipeline.training.synthesis.words import convert_to_dots

# Each segment's ends, in a cell 1 wide and 2 high.
_SEGMENTS = {
    "a": (0, 0, 1, 0),
    "b": (1, 0, 1, 1),
    "c": (1, 1, 1, 2),
    "d": (0, 2, 1, 2),
    "e": (0, 1, 0, 2),
    "f": (0, 0, 0, 1),
    "g": (0, 1, 1, 1),
}
_DIGITS = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]
_LIT_SEGMENTS = dict(zip("0123456789-", [*_DIGITS, "g"], strict=True))
_PLATES = [
    "@@## @@@",
    "#@@@###",
    "@@@-####",
    "@@@ ###",
    "@@-###-@@",
    "#@@###",
    "@ @@ ####",
    "@@@ ####",
    "### @@@",
    "@@# @#@",
]
_DATE_CODES = ["@@@ ##/##/20##", "@@@ ####@ 1#:5#", "@@ ##.##.##", "@#### 1#:5#", "## @@@ ##", "@@@@@@ # @@@"]


def render_segment_display(theme: Theme) -> Page:
    """A seven-segment LCD or LED display. It may be dim, and its unlit segments may show."""
    rng = theme.rng
    is_lcd = rng.random() < 0.5
    background = mix_colors((165, 178, 155) if is_lcd else (10, 10, 10), sample_color(rng), rng.uniform(0, 0.25))
    lit = (15, 20, 15) if is_lcd else rng.choice([(255, 40, 30), (60, 255, 80), (255, 180, 30), (130, 200, 255)])
    lit = mix_colors(background, lit, rng.choice([1, rng.uniform(0.25, 1)]))
    geometry: dict[str, Any] = {
        "width": rng.uniform(0.3, 0.48),
        "stroke": rng.uniform(0.05, 0.13),
        "slant": rng.choice([0, 0.1, 0.17]),
    }
    render = partial(_render_segments, **geometry, gap=rng.uniform(0.1, 0.22), unlit_level=rng.choice([0, 0, 15, 30]))
    style = TextStyle(render, 1, lit)
    rows = [fill_pattern(rng.choice(SEGMENT_NUMBERS), rng) for _ in range(rng.choice([1, 1, 1, 2, 3]))]
    margin = rng.uniform(0.3, 1.2)
    canvas = Canvas(max(map(style.measure_text, rows)) + 2 * margin, 1.3 * len(rows) + 2 * margin - 0.4, EM, background)
    canvas.draw_rectangle(0, 0, canvas.width, canvas.height, rng.choice([background, theme.background]), 0.25)
    for row, text in enumerate(rows):
        canvas.write_text(text, canvas.width - margin, margin + 0.9 + 1.3 * row, style, 1)
    return canvas.to_page()


def _render_segments(text: str, width: float, stroke: float, slant: float, gap: float, unlit_level: int) -> Glyph:
    size = 3 * EM  # supersampled
    mask = np.zeros((size, size * (len(text) + 1)), np.uint8)
    radius = stroke / 2
    pen = 0.1

    def fill_polygon(points: np.ndarray, level: int) -> None:
        slanted = np.column_stack([points.real + slant * (1 - points.imag), points.imag])
        cv2.fillConvexPoly(mask, (slanted * size).round().astype(np.int32), level)

    for character in text:
        if character in ".:":
            pen += 0.12 * (character == ":")
            for y in [0.9] if character == "." else [0.33, 0.67]:
                fill_polygon(complex(pen - (gap + stroke) / 2, y) + radius * np.array([1, 1j, -1, -1j]) * 1.2, 255)
            pen += 0.12 * (character == ":")
            continue
        for name, (x0, y0, x1, y1) in _SEGMENTS.items():
            start = complex(pen + x0 * width, 0.1 + 0.4 * y0)
            end = complex(pen + x1 * width, 0.1 + 0.4 * y1)
            step = (end - start) / abs(end - start) * radius
            outline = np.array([start] * 3 + [end] * 3) + step * np.array(
                [1.3 - 1j, 0.3, 1.3 + 1j, -1.3 + 1j, -0.3, -1.3 - 1j]
            )
            fill_polygon(outline, 255 if name in _LIT_SEGMENTS[character] else unlit_level)
        pen += width + stroke + gap
    return _crop_glyph(cv2.resize(mask, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA), -EM + 2)


def _crop_glyph(mask: np.ndarray, top: int) -> Glyph:
    x, y, width, height = cv2.boundingRect(mask)
    return Glyph(mask[y : y + max(height, 1), x : x + max(width, 1)], 0, top + y, width)


def render_dot_matrix(theme: Theme) -> Page:
    """An inkjet date code or an LED sign."""
    rng = theme.rng
    dot_seed = rng.random()  # Every word gets the same dots.
    base = create_style(theme.font, theme.body.color, rng, rng.uniform(0.04, 0.18))
    slant = rng.choice([0, 0, rng.uniform(-0.1, 0.3)])

    def render_dots(word: str) -> Glyph | None:
        if not (glyph := base.render_word(word)):
            return None
        dots = convert_to_dots(np.pad(glyph.bitmap, (0, EM // 4)), round(0.75 * EM), random.Random(dot_seed))
        matrix = np.array([[1, -slant, 0.3 * EM], [0, 1, 0]])
        return _crop_glyph(cv2.warpAffine(dots, matrix, (dots.shape[1] + EM, len(dots))), glyph.top)

    style = replace(base, render_word=render_dots, space_width=rng.uniform(0.55, 0.9))
    rows = [
        fill_pattern(rng.choice(_DATE_CODES), rng) if rng.random() < 0.6 else theme.sample_phrase(12)
        for _ in range(rng.randint(1, 3))
    ]
    return _render_rows(theme, rows, [style] * len(rows))


def render_headline(theme: Theme) -> Page:
    """A few clean lines: letter-spaced, underlined, struck, with oversized initials, or with numbers and symbols."""
    rng = theme.rng
    kind = rng.random()
    rows = [theme.sample_phrase(14, 4) for _ in range(rng.choice([1, 1, 2, 2, 3, 5]))]
    styles = [theme.vary_style(0.4) for _ in rows]
    if kind < 0.25:
        rows = [row.upper() if rng.random() < 2 / 3 else row for row in rows]
        styles = [create_style(theme.font, theme.body.color, rng, rng.uniform(0.15, 0.8))] * len(rows)
    elif kind < 0.42:
        rows = [rng.choice([str.title, str.upper])(row) for row in rows[:2]]
        enlarge = partial(_enlarge_initial, theme.body, rng.uniform(1.3, 2.3), rng.choice([0, 0, 0.3]))
        styles = [replace(theme.body, render_word=enlarge)] * len(rows)
    elif kind < 0.75:
        rows = [_sample_expression(theme, rng) for _ in rows]
    return _render_rows(theme, rows, styles)


def _sample_expression(theme: Theme, rng: random.Random) -> str:
    word = rng.choice(theme.words)
    operands = [word, tokens.add_marks(word, rng), fill_pattern("@", rng)]
    operands += [tokens.sample_number(rng) for _ in range(3)]
    return rng.choice([" ", f" {rng.choice(tokens.SYMBOLS)} "]).join(rng.sample(operands, rng.randint(1, 3)))


def _enlarge_initial(style: TextStyle, factor: float, drop: float, word: str) -> Glyph | None:
    """`drop` is the fraction of the initial's extra height that lies below the baseline."""
    initial = style.render_word(word[0])
    rest = style.render_word(word[1:]) if word[0].isupper() and len(word) > 1 else None
    if not initial or not rest:
        return style.render_word(word)
    initial = initial.transform(factor, lift=-drop * (factor - 1) * len(initial.bitmap))
    return _join_glyphs(initial, rest)


def _raise_currency_sign(style: TextStyle, factor: float, word: str) -> Glyph | None:
    """Return `word` with its first character scaled by `factor` and aligned with the top of the others."""
    sign, digits = map(style.render_word, (word[0], word[1:]))
    return _join_glyphs(sign.transform(factor)._replace(top=digits.top), digits) if sign and digits else None


def _join_glyphs(first: Glyph, second: Glyph) -> Glyph:
    top = min(first.top, second.top)
    second_left = first.bitmap.shape[1] + 2
    mask = np.zeros((6 * EM, second_left + second.bitmap.shape[1]), np.uint8)
    for glyph, left in (first, 0), (second, second_left):
        mask[glyph.top - top :, left:][: len(glyph.bitmap), : glyph.bitmap.shape[1]] = glyph.bitmap
    return _crop_glyph(mask, top)


def _render_rows(theme: Theme, rows: list[str], styles: list[TextStyle]) -> Page:
    rng = theme.rng
    margin = rng.uniform(0.4, 2)
    glyphs = [glyph for row, style in zip(rows, styles, strict=True) for glyph in map(style.render_word, row.split())]
    ascent = max([0.75, *(-glyph.top / EM for glyph in glyphs if glyph)])
    pitch = ascent * rng.uniform(1.45, 2.3)
    width = max(style.measure_text(row) for row, style in zip(rows, styles, strict=True))
    canvas = theme.create_canvas(width + 2 * margin, (len(rows) - 1) * pitch + 1.3 * ascent + 2 * margin, EM)
    anchor = rng.choice([0, 0.5])
    for index, (row, style) in enumerate(zip(rows, styles, strict=True)):
        canvas.write_text(row, margin + anchor * width, margin + ascent + index * pitch, style, anchor)
    return canvas.to_page()


def render_price_tag(theme: Theme) -> Page:
    """A product name above a large price, whose currency sign and cents may be small and raised."""
    rng = theme.rng
    large = replace(theme.body, size=rng.uniform(2, 5))
    small = replace(large, size=large.size * rng.uniform(0.4, 0.6))
    currency = rng.choice("$$€£")
    raised = replace(large, render_word=partial(_raise_currency_sign, large, small.size / large.size))
    parts = [(currency + rng.choice(["#", "##", "###"]), raised), ("##", small)]
    if rng.random() < 0.4:
        parts = [(rng.choice([currency + "#.##", "-##%", "#,##" + currency, currency + "##", "##%"]), large)]
    parts = [(fill_pattern(pattern, rng), style) for pattern, style in parts]
    width = sum(style.measure_text(text) + 0.3 for text, style in parts) + rng.uniform(2, 5)
    canvas = theme.create_canvas(width, large.size + 4.2, 30)
    canvas.write_text(theme.sample_phrase(width - 1.5), 0.7, 1.4, theme.body)
    x = 1.0
    for text, style in parts:
        x = canvas.write_text(text, x, 2.3 + 0.72 * style.size, style) + 0.15
    footer = replace(theme.vary_style(0.5), size=0.7)
    canvas.write_text(tokens.sample_number(rng), 0.7, canvas.height - 0.5, footer)
    x = width * 0.65
    while rng.random() < 0.97 and x < width - 0.5:  # A barcode is not text.
        bar_width = rng.choice([0.02, 0.05, 0.1])
        canvas.draw_rectangle(x, canvas.height - 1.4, x + bar_width, canvas.height - 0.3, theme.body.color)
        x += bar_width + rng.choice([0.07, 0.1, 0.16])
    return canvas.to_page()


def render_number_plate(theme: Theme) -> Page:
    """A wide European plate, or a tall American one with condensed characters and small captions."""
    rng = theme.rng
    background = rng.choice([(240, 240, 240), (240, 240, 240), (240, 200, 40), (150, 150, 150), sample_color(rng)])
    base = create_style(theme.font, sample_text_color(background, rng), rng, rng.uniform(0.02, 0.12))
    is_tall = rng.random() < 0.55
    stretch = rng.uniform(0.5, 0.8) if is_tall else rng.uniform(0.7, 1)
    stroke = np.ones((rng.randint(1, 3), rng.randint(1, 4)), np.uint8)

    def render_condensed(word: str) -> Glyph | None:
        if not (glyph := base.render_word(word)):
            return None
        mask = cv2.dilate(np.pad(glyph.bitmap, 2), stroke)
        return _crop_glyph(cv2.resize(mask, None, fx=stretch, fy=1, interpolation=cv2.INTER_AREA), glyph.top - 2)

    style = replace(base, render_word=render_condensed, space_width=rng.uniform(0.2, 0.45))
    text = fill_pattern(rng.choice(_PLATES), rng)
    band_width = 0 if is_tall else rng.choice([0, 0.45])
    canvas = Canvas(style.measure_text(text) + 0.5 + band_width, 1.75 if is_tall else 1.15, 60, background)
    if is_tall:
        caption = replace(theme.heading, size=rng.uniform(0.2, 0.32), color=sample_text_color(background, rng))
        for baseline in (0.38, 1.6)[: rng.randint(1, 2)]:
            canvas.write_text(
                theme.sample_phrase(0.6 * canvas.width, 2, caption), canvas.width / 2, baseline, caption, 0.5
            )
        canvas.draw_rectangle(canvas.width - 0.5, 0.12, canvas.width - 0.15, 0.36, sample_color(rng))
    else:
        canvas.draw_rectangle(0, 0, band_width, canvas.height, (20, 60, 170))
    canvas.draw_rectangle(
        0, 0, canvas.width, canvas.height, rng.choice([base.color, (20, 20, 20)]), rng.uniform(0.03, 0.14)
    )
    canvas.write_text(text, 0.25 + band_width, canvas.height / 2 + 0.37, style)
    return canvas.to_page()
