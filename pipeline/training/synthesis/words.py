"""Rendered crops for the recognizer: foreground masks with their geometric distortion. `degradation` paints them."""

import math
import random
from collections import deque
from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from pipeline.training.synthesis import patterns
from pipeline.training.synthesis.fonts import EM, Font, FontCollection, Glyph, TextLayout, needs_shaping
from pipeline.training.synthesis.texts import TextSampler
from recognition.inputs import InputShape
from recognition.scripts import EAST_ASIAN, LATIN, UNKNOWN, get_script

Box = tuple[float, float, float, float]  # left, top, right, bottom
OVERSAMPLING = 1.5  # of a crop's sides, relative to the network's input
# The network's input widths in training. Convolution libraries prepare kernels for every new shape.
WIDTHS = (36, 44, 52, 64, 76, 92, 112, 136, 168, 208, 264, 336, 432, 560)
_PADDING = 40
_MAX_ASPECT = 23


class Style(IntEnum):
    SCENE = 0  # a mask, to be painted as photographed text
    PRINT = 1  # a mask, to be painted as a scan or a screenshot
    REAL = 2  # gray pixels


class Example(NamedTuple):
    image: np.ndarray  # uint8 (1.5 * height, 1.5 * width), with a width from WIDTHS
    text: str
    style: Style
    severity: float  # from 0 to 1: how much degradation the text survives
    omits_punctuation: bool = False  # whether the crop may show marks that `text` lacks


class Distortion(NamedTuple):
    margins: list[float]  # left, top, right and bottom, in text heights
    tilt: float  # radians
    shear: float
    corner_noise: float  # in text heights
    stretch: float  # the standard deviation of the width's logarithm


def warp_box(
    image: np.ndarray, box: Box, distortion: Distortion, shape: InputShape, border: int, rng: random.Random
) -> np.ndarray:
    """Return the upright bounding box of the distorted `box`, at the nearest training width."""
    left, top, right, bottom = box
    height = bottom - top
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    noise = distortion.corner_noise * min(height, right - left)
    rotation = complex(math.cos(distortion.tilt), math.sin(distortion.tilt))
    points = [
        complex(x + distortion.shear * (y - top) + rng.uniform(-noise, noise), y + rng.uniform(-noise, noise))
        * rotation
        for x, y in corners
    ]
    margins = [margin * height for margin in distortion.margins]
    low = complex(min(p.real for p in points) - margins[0], min(p.imag for p in points) - margins[1])
    size = complex(max(p.real for p in points) + margins[2], max(p.imag for p in points) + margins[3]) - low
    size = complex(max(size.real, 1), max(size.imag, 1))
    width = shape.base_width + shape.width_per_aspect * size.real / size.imag * rng.lognormvariate(
        0, distortion.stretch
    )
    width = (
        min(WIDTHS, key=lambda option: abs(math.log(option / width))) if width < WIDTHS[-1] * 1.2 else width // 64 * 64
    )
    columns = round(width * OVERSAMPLING)
    rows = round(shape.height * OVERSAMPLING)
    target = [((p - low).real / size.real * columns, (p - low).imag / size.imag * rows) for p in points]
    matrix = cv2.getPerspectiveTransform(np.array(corners, np.float32) - 0.5, np.array(target, np.float32) - 0.5)
    return cv2.warpPerspective(image, matrix, (columns, rows), borderMode=border)


def bend_mask(mask: np.ndarray, box: Box, angle: float) -> tuple[np.ndarray, Box]:
    """Lay the text in `box` on an arc of `angle` radians. Return the new mask and the text's bounding box."""
    left, top, right, bottom = box
    sign = int(math.copysign(1, angle))
    half_height = (bottom - top) / 2
    radius = max((right - left) / abs(angle), 2.5 * half_height)
    half_angle = (right - left) / radius / 2
    half_width = (radius + half_height) * math.sin(min(half_angle, math.pi / 2))
    depth = radius + half_height - (radius - half_height) * math.cos(half_angle)
    x = np.arange(-half_width - 20, half_width + 20, dtype=np.float32)[None]
    y = (radius + half_height + 20 - np.arange(depth + 40, dtype=np.float32))[::sign, None]
    columns = np.arctan2(x, y) * radius + (left + right) / 2
    rows = (top + bottom) / 2 - sign * (np.sqrt(x * x + y * y) - radius)
    bent = cv2.remap(mask, columns.astype(np.float32), rows.astype(np.float32), cv2.INTER_LINEAR)
    return bent, (20, 20, 20 + 2 * half_width, 20 + depth)


def convert_to_dots(mask: np.ndarray, text_height: int, rng: random.Random) -> np.ndarray:
    """Return `mask` as a dot-matrix printer or an LED panel would show it."""
    pitch = max(round(text_height / rng.uniform(7, 12)), 3)
    cells = cv2.resize(mask, (mask.shape[1] // pitch, len(mask) // pitch), interpolation=cv2.INTER_AREA)
    axis = (np.arange(pitch) - (pitch - 1) / 2) / pitch
    dot = (np.clip((rng.uniform(0.33, 0.6) - np.hypot(axis[:, None], axis)) * pitch + 0.5, 0, 1) * 255).astype(np.uint8)
    dots = np.kron((cells > 0.36 * cells.max()).astype(np.uint8), dot)
    return cv2.copyMakeBorder(dots, 0, len(mask) - len(dots), 0, mask.shape[1] - dots.shape[1], cv2.BORDER_CONSTANT)


def _lay_out_row(font: Font, text: str, style: Style, rng: random.Random) -> TextLayout:
    is_scene = style == Style.SCENE
    is_joined = needs_shaping(text)
    trackings = [0, rng.uniform(-0.05, 0.07), rng.uniform(0.07, 0.3), rng.uniform(0.3, 0.9)]
    tracking = 0 if is_joined else rng.choices(trackings, [52, 33, 11, 4] if is_scene else [78, 16, 4, 2])[0]
    space = max(font.get_space_width(), 0.19 * EM)
    space *= rng.uniform(0.8, 1.35) if rng.random() < 0.9 else rng.uniform(1.5, 4)
    initial_scale = rng.uniform(1.15, 1.9) if is_scene and not is_joined and rng.random() < 0.05 else 1
    jitter = rng.uniform(0.3, 1) if is_scene and not is_joined and rng.random() < 0.05 else 0

    def vary_glyph(index: int, glyph: Glyph) -> Glyph:
        if jitter:
            return glyph.transform(
                1 + jitter * rng.uniform(-0.13, 0.13), rng.gauss(0, 9 * jitter), rng.gauss(0, 3 * jitter)
            )
        return glyph.transform(initial_scale, 0, -rng.randint(0, 6)) if index == 0 and initial_scale > 1 else glyph

    is_kerned = tracking == 0 and text.isascii() and rng.random() < 0.2
    return font.lay_out(text, tracking * EM, space, vary_glyph if jitter or initial_scale > 1 else None, is_kerned)


def _lay_out_column(font: Font, text: str, rng: random.Random) -> TextLayout:
    """Stack upright glyphs from top to bottom, and rotate the column counter-clockwise."""

    def rotate_glyph(index: int, glyph: Glyph) -> Glyph:
        bitmap = glyph.bitmap if text.replace(" ", "")[index] in "ー（）《》「」【】" else np.rot90(glyph.bitmap)
        advance = bitmap.shape[1] + 6 if text.isascii() else EM
        return Glyph(bitmap, (advance - bitmap.shape[1]) // 2, -len(bitmap) // 2, advance)

    return font.lay_out(text, EM * rng.random() ** 3 * 0.6, 0.6 * EM, rotate_glyph)


class WordSynthesizer:
    """With `printed_lines`, it draws only what the fast network reads: scans and screenshots, of several words."""

    def __init__(
        self, fonts: FontCollection, texts: TextSampler, shape: InputShape, printed_lines: bool = False
    ) -> None:
        self._printed_lines = printed_lines
        self._fonts = fonts
        self._texts = texts
        self._shape = shape
        self._recent_masks: deque[np.ndarray] = deque(maxlen=32)

    def __call__(self, rng: random.Random) -> Example:
        for _ in range(1000):
            if example := self._sample_example(rng):
                return example
        raise ValueError("the fonts lack the characters of the word list")

    def _sample_text(self, style: Style, rng: random.Random) -> tuple[str, str, Font | None]:
        """Return the text, its label and a font for it."""
        kind = rng.random()
        if kind < 0.006 and self._fonts.segment_fonts:
            text = patterns.fill_pattern(rng.choice(patterns.SEGMENT_NUMBERS), rng)
            return text, text, rng.choice(self._fonts.segment_fonts)
        weights = [46, 26, 17, 8, 3] if style == Style.PRINT else [71, 17, 7, 4, 1]
        [token_count] = rng.choices([1, 2, 3, 4, 6], [2, 6, 30, 36, 26] if self._printed_lines else weights)
        if kind > 0.96:
            text = self._texts.sample_foreign_word(rng)
            return text, UNKNOWN, self._fonts.choose_font(text, rng) if text else None
        text = self._texts.sample_line(rng, token_count)
        font = self._fonts.choose_font(text, rng)
        if font and font.capitals_only and text != text.upper():
            text = text.upper()
            return text, text, font if text.isascii() else None
        return text, text, font

    def _sample_example(self, rng: random.Random) -> Example | None:
        style = Style.PRINT if self._printed_lines or rng.random() < 0.42 else Style.SCENE
        text, label, font = self._sample_text(style, rng)
        if font is None:
            return None
        script = get_script(text)
        column_fraction = 0.1 if script in EAST_ASIAN else 0.012 * (text.isascii() and text.isupper())
        is_column = len(text) > 1 and rng.random() < column_fraction
        try:
            layout = _lay_out_column(font, text, rng) if is_column else _lay_out_row(font, text, style, rng)
        except ValueError:  # The font maps a character to an empty or damaged glyph.
            return None
        height, width = layout.bitmap.shape
        if height < 8 or width > _MAX_ASPECT * max(height, 0.7 * EM):
            return None
        self._recent_masks.append(layout.bitmap)
        mask = cv2.copyMakeBorder(layout.bitmap, *[_PADDING] * 4, cv2.BORDER_CONSTANT)
        if text.isascii() and height > 20 and rng.random() < 0.025:
            mask = convert_to_dots(mask, height, rng)
        top = _PADDING
        bottom = _PADDING + height
        baseline = _PADDING + layout.baseline
        if not is_column and rng.random() < (
            0.4 if style == Style.PRINT else 0.12
        ):  # The line's height, not the text's.
            top = max(min(top, baseline - 33), 0)
            bottom = max(bottom, baseline + rng.randint(0, 10))
        box = (_PADDING, top, _PADDING + width, bottom)
        self._draw_surroundings(mask, box, baseline, rng)
        severity = 1 if script == LATIN and max(text) < "\u0100" else 0.75
        return self._distort(mask, box, label, style, severity, rng)

    def _draw_surroundings(
        self, mask: np.ndarray, box: tuple[int, int, int, int], baseline: int, rng: random.Random
    ) -> None:
        """Add parts of neighboring text, a strikethrough, and an underline, a table rule or a frame."""
        left, top, right, bottom = box
        for side in range(4):
            if rng.random() < (0.22 if side < 2 else 0.07):
                other = rng.choice(self._recent_masks)
                gap = round((bottom - top) * (rng.uniform(0.06, 0.4) if side < 2 else rng.uniform(0.25, 0.5)))
                x, y = [
                    (rng.randint(0, 60), top - gap - len(other)),
                    (rng.randint(0, 60), bottom + gap),
                    (left - gap - other.shape[1], top),
                    (right + gap, top),
                ][side]
                other = other[max(-y, 0) :, max(-x, 0) :]
                window = mask[max(y, 0) : max(y, 0) + len(other), max(x, 0) : max(x, 0) + other.shape[1]]
                np.maximum(window, other[: len(window), : window.shape[1]], out=window)
        kind = rng.random()
        if kind < 0.04 and right - left > 2 * (bottom - top):
            row = baseline - rng.randint(9, 17) if kind < 0.02 else baseline + rng.randint(2, 7)
            mask[max(row, 0) : row + rng.randint(2, 4), left - 3 : right + 3] = 255
        elif kind > 0.91:
            gap = rng.randint(1, 10)
            corner = (left - 200, -9) if rng.random() < 0.55 else (left - gap - 4, top - gap - 3)
            cv2.rectangle(mask, corner, (right + left - corner[0], bottom + gap), 255, rng.randint(1, 3))

    def _distort(
        self, mask: np.ndarray, box: Box, label: str, style: Style, severity: float, rng: random.Random
    ) -> Example:
        margins = [rng.uniform(*limits) for limits in [(-0.02, 0.3), (-0.03, 0.17)] * 2]
        if rng.random() < 0.12:
            margins = [rng.uniform(0, limit) for limit in (0.36, 0.4) * 2]
        aspect = (box[2] - box[0]) / (box[3] - box[1])
        if aspect < 0.4:  # A narrow character must not be cut through.
            margins[::2] = (margin + 0.05 for margin in margins[::2])
        tilt = rng.gauss(0, 0.07) / max(aspect, 2)
        distortion = Distortion(margins, tilt, rng.gauss(0, 0.1), 0.07, 0.17)
        kind = rng.random() / severity
        if style == Style.PRINT:
            distortion = Distortion(margins, tilt, rng.gauss(0, 0.02), 0.01, 0.07 if aspect < 2 else 0.14)
        elif kind < 0.08 and 1.5 < aspect < 11:
            angle = rng.choice([-1, 1, 1]) * rng.uniform(0.8, 13 * severity) / max(aspect, 5)
            mask, box = bend_mask(mask, box, angle)
            tilt = rng.gauss(0, 0.15) * min(4 / aspect, 1)
            distortion = distortion._replace(margins=[0.4 * margin for margin in margins], tilt=tilt)
            severity *= 0.65
        elif kind < 0.2 and aspect < 11:
            tilt = rng.uniform(-1.7, 1.7) * severity / max(aspect, 2.6)
            distortion = Distortion(margins, tilt, tilt * rng.choice([0, 1]) + rng.gauss(0, 0.15), 0.2, 0.17)
            severity *= 0.75
        elif kind < 0.28:
            distortion = distortion._replace(shear=rng.uniform(-0.45, 0.3))
        return Example(warp_box(mask, box, distortion, self._shape, cv2.BORDER_CONSTANT, rng), label, style, severity)
