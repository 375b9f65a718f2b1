"""An RGB drawing surface that records the box of every word written on it."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from pipeline.training.synthesis.fonts import EM, Glyph

Color = tuple[int, int, int]

_BOX_MARGIN = 0.05 * EM
_MIN_ASCENT = 0.68 * EM  # A line of symbols or lowercase letters is at least as high as its capitals would be.
_MAX_LINK_GAP = 1.6  # In line heights. A longer run of spaces separates two lines.


class Page(NamedTuple):
    image: np.ndarray  # uint8 (height, width, 3)
    boxes: np.ndarray  # float (word_count, 4): left, top, right, bottom
    continues_line: np.ndarray  # bool (word_count,): the word follows the previous one in its line


@dataclass(frozen=True)
class TextStyle:
    render_word: Callable[[str], Glyph | None]  # at EM pixels per em; None for an unsupported word
    size: float  # em
    color: Color
    space_width: float = 0.28  # em
    rule_offset: float | None = None  # em below the baseline: positive underlines, negative strikes through

    def measure_text(self, text: str) -> float:
        """Return the width of `text` in canvas em."""
        glyphs = (self.render_word(word) for word in text.split())
        width = sum(glyph.advance for glyph in glyphs if glyph) / EM
        return (width + text.count(" ") * self.space_width) * self.size


class Canvas:
    """All coordinates are in em, of `em_pixels` pixels each. Drawing outside the canvas is clipped."""

    def __init__(self, width: float, height: float, em_pixels: float, background: Color) -> None:
        self.width = width
        self.height = height
        self._em_pixels = em_pixels
        self._image = np.empty((math.ceil(height * em_pixels), math.ceil(width * em_pixels), 3), np.uint8)
        self._boxes: list[tuple[float, float, float, float]] = []
        self._continues_line: list[bool] = []
        self.draw_rectangle(0, 0, width + 1, height + 1, background)

    def to_page(self) -> Page:
        return Page(self._image, np.array(self._boxes, float).reshape(-1, 4), np.array(self._continues_line, bool))

    def draw_rectangle(
        self, left: float, top: float, right: float, bottom: float, color: Color, thickness: float | None = None
    ) -> None:
        """Fill the rectangle, or outline it if `thickness` is given. Zero width or height draws a rule."""
        pixels = cv2.FILLED if thickness is None else max(round(thickness * self._em_pixels), 1)
        cv2.rectangle(self._image, self._to_pixels(left, top), self._to_pixels(right, bottom), color, pixels)

    def draw_circle(self, x: float, y: float, radius: float, color: Color, thickness: float | None = None) -> None:
        pixels = cv2.FILLED if thickness is None else max(round(thickness * self._em_pixels), 1)
        cv2.circle(self._image, self._to_pixels(x, y), round(radius * self._em_pixels), color, pixels, cv2.LINE_AA)

    def draw_image(self, left: float, top: float, right: float, bottom: float, image: np.ndarray) -> None:
        """Stretch `image`, uint8 (height, width, 3), over the rectangle."""
        x, y = self._to_pixels(left, top)
        x_end, y_end = self._to_pixels(right, bottom)
        if (window := self._image[y:y_end, x:x_end]).size:
            window[:] = cv2.resize(image, window.shape[1::-1])

    def draw_icon(self, x: float, y: float, color: Color, rng: random.Random) -> None:
        """Draw a bullet, check box, menu button or arrow, none of which is text, centered on (x, y)."""
        kind = rng.choice(["bullet", "check_box", "menu", "arrow"])
        radius = rng.uniform(0.3, 0.5)
        if kind == "bullet":
            self.draw_circle(x, y, radius * rng.uniform(0.4, 1), color)
        elif kind == "check_box":
            self.draw_rectangle(x - radius, y - radius, x + radius, y + radius, color, rng.choice([None, 0.06]))
        elif kind == "menu":
            for row in y - 0.7 * radius, y, y + 0.7 * radius:
                self.draw_rectangle(x - radius, row, x + radius, row + 0.06, color)
        else:
            corners = np.exp(1j * math.pi * (np.arange(3) * 2 / 3 + rng.randrange(4) / 2)) * radius
            points = np.array([self._to_pixels(x + corner.real, y + corner.imag) for corner in corners])
            cv2.fillConvexPoly(self._image, points, color, cv2.LINE_AA)

    def write_text(
        self, text: str, x: float, baseline: float, style: TextStyle, anchor: float = 0, is_labelled: bool = True
    ) -> float:
        """Write one line and return its right end. `anchor` is 0 to start at `x`, 0.5 to center and 1 to end there.

        The boxes of a line's words share its top and bottom, and include leading and trailing marks.
        """
        scale = style.size * self._em_pixels / EM
        placed = []
        pen = 0.0
        for word in text.split(" "):
            if word and (glyph := style.render_word(word)):
                placed.append((glyph, round(pen + glyph.left)))
                pen += glyph.advance
            pen += style.space_width * EM
        if not placed:
            return x
        left = min(start for _, start in placed)
        right = max(start + glyph.bitmap.shape[1] for glyph, start in placed)
        top = min(-_MIN_ASCENT, *(glyph.top for glyph, _ in placed))
        bottom = max(0, *(glyph.top + len(glyph.bitmap) for glyph, _ in placed))
        mask_top = math.floor(top)
        mask = np.zeros((bottom - mask_top + 1, right - left), np.uint8)
        for glyph, start in placed:
            window = mask[glyph.top - mask_top :, start - left :][: len(glyph.bitmap), : glyph.bitmap.shape[1]]
            np.maximum(window, glyph.bitmap, out=window)
        origin_x = round(x * self._em_pixels + (left - anchor * right) * scale)
        origin_y = round(baseline * self._em_pixels + mask_top * scale)
        self._blend_mask(mask, origin_x, origin_y, scale, style.color)
        end = (origin_x + (right - left) * scale) / self._em_pixels
        if style.rule_offset is not None:
            y = baseline + style.rule_offset * style.size
            self.draw_rectangle(origin_x / self._em_pixels, y, end, y + 0.035 * style.size, style.color)
        previous_end = -math.inf
        box_top = origin_y - _BOX_MARGIN * scale
        box_bottom = origin_y + (bottom - mask_top + _BOX_MARGIN) * scale
        for glyph, start in placed if is_labelled else []:
            box_left = origin_x + (start - left - _BOX_MARGIN / 2) * scale
            box_right = box_left + (glyph.bitmap.shape[1] + _BOX_MARGIN) * scale
            max_gap = max(_MAX_LINK_GAP * (box_bottom - box_top), 1.5 * style.space_width * EM * scale)
            self._boxes.append((box_left, box_top, box_right, box_bottom))
            self._continues_line.append(box_left - previous_end < max_gap)
            previous_end = box_right
        return end

    def _blend_mask(self, mask: np.ndarray, x: int, y: int, scale: float, color: Color) -> None:
        if min(mask.shape) * scale < 1:
            return
        mask = cv2.resize(
            mask, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        )
        mask = mask[max(-y, 0) :, max(-x, 0) :]
        window = self._image[max(y, 0) :, max(x, 0) :][: len(mask), : mask.shape[1]]
        if window.size:
            window[:] = blend_color(window, color, mask[: len(window), : window.shape[1]])

    def _to_pixels(self, x: float, y: float) -> tuple[int, int]:
        return round(x * self._em_pixels), round(y * self._em_pixels)


def blend_color(image: np.ndarray, color: Color, alpha: np.ndarray) -> np.ndarray:
    """Return `image`, uint8 (height, width, 3), with `color` laid over it by `alpha`, uint8 (height, width)."""
    weights = alpha.astype(np.float32) / 255
    layer = cv2.rectangle(np.empty(image.shape, np.uint8), (0, 0), image.shape[1::-1], color, cv2.FILLED)
    return cv2.blendLinear(layer, image, weights, 1 - weights)


def mix_colors(first: Color, second: Color, fraction: float) -> Color:
    """Return the color `fraction` of the way from `first` to `second`."""
    red, green, blue = (round(a + fraction * (b - a)) for a, b in zip(first, second, strict=True))
    return red, green, blue


def sample_color(rng: random.Random) -> Color:
    return rng.randint(0, 255), rng.randint(0, 255), rng.randint(0, 255)


def sample_text_color(background: Color, rng: random.Random) -> Color:
    """Return a color that is legible on `background`: usually near black or white, sometimes tinted."""
    level = 0 if np.dot(background, (0.3, 0.59, 0.11)) > 120 else 255
    return mix_colors((level, level, level), sample_color(rng), rng.choice([0, 0, 0.15, 0.45]))
