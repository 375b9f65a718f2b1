"""Draws a result on its image: each line outlined, with its text beside it."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw

from pipeline.escaping import escape_unprintable
from pipeline.fonts import get_system_fonts
from pipeline.input.images import Source, load
from pipeline.result import Quad, Result

Color = tuple[int, int, int]

_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class DrawConfig:
    """Lengths are in pixels, and fractions are of the image's long side, unless stated."""

    long_side_range: tuple[int, int] = (640, 1600)
    outline_color: Color = (0, 230, 140)
    shadow_color: Color = (16, 24, 32)
    text_color: Color = (255, 255, 255)
    label_opacity: int = 225
    outline_fraction: float = 1 / 560
    font_height_ratio: float = 0.6
    """Of a label's font size to its line's height."""
    font_fraction_range: tuple[float, float] = (1 / 75, 1 / 36)
    min_font_size: int = 12
    min_shrunk_font_size: int = 9
    """Of a label that is shrunk to fit the image's width."""
    label_gap: int = 3
    label_overlap_cost: int = 4
    """Of covering another label's pixel, where covering a line's costs 1."""


_CONFIG = DrawConfig()


def draw(source: Source, result: Result) -> Image.Image:
    """Return the image with `result` drawn on it, scaled so that its long side is between 640 and 1600 pixels."""
    pixels = load(source, page=result.page).pixels
    long_side = int(np.clip(max(pixels.shape[:2]), *_CONFIG.long_side_range))
    scale = long_side / max(pixels.shape[:2])
    size = [max(1, round(length * scale)) for length in pixels.shape[1::-1]]
    canvas = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)

    thickness = max(1, round(long_side * _CONFIG.outline_fraction))
    line_quads = _scale_quads([line.quad for line in result.lines], scale)
    _draw_outlines(canvas, line_quads, _CONFIG.shadow_color, thickness + 2)
    _draw_outlines(canvas, _scale_quads([word.quad for word in result.words], scale), _CONFIG.outline_color, 1)
    _draw_outlines(canvas, line_quads, _CONFIG.outline_color, thickness)

    image = Image.fromarray(canvas)
    costs = np.zeros(canvas.shape[:2], np.uint8)
    for quad in line_quads:
        cv2.fillConvexPoly(costs, quad.round().astype(np.int32), 1)
    min_size, max_size = (max(long_side * fraction, _CONFIG.min_font_size) for fraction in _CONFIG.font_fraction_range)
    for line, quad in zip(result.lines, line_quads, strict=True):
        if line.text:
            font_size = np.clip(_CONFIG.font_height_ratio * np.linalg.norm(quad[3] - quad[0]), min_size, max_size)
            _draw_label(image, costs, escape_unprintable(line.text), quad, int(font_size))
    return image


def _scale_quads(quads: list[Quad], scale: float) -> np.ndarray:
    return np.array(quads, float).reshape(-1, 4, 2) * scale


def _draw_outlines(canvas: np.ndarray, quads: np.ndarray, color: Color, thickness: int) -> None:
    corners = (quads * 2**_SUBPIXEL_BITS).round().astype(np.int32)
    cv2.polylines(canvas, list(corners), True, color, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def _draw_label(image: Image.Image, costs: np.ndarray, text: str, quad: np.ndarray, font_size: int) -> None:
    runs = get_system_fonts().split_runs(text, font_size)
    advances = [font.getlength(run) for run, font in runs]
    margin = font_size // 3
    width = round(sum(advances)) + 2 * margin
    height = font_size + 2 * margin  # Marks above and below letters exceed the font size.
    if width > image.width and font_size > _CONFIG.min_shrunk_font_size:
        shrunk_size = max(_CONFIG.min_shrunk_font_size, min(font_size - 1, font_size * image.width // width))
        return _draw_label(image, costs, text, quad, shrunk_size)
    x, y = _select_label_position(costs, quad, width, height)
    costs[y : y + height, x : x + width] = _CONFIG.label_overlap_cost
    context = ImageDraw.Draw(image, "RGBA")
    context.rounded_rectangle((x, y, x + width, y + height), margin, (*_CONFIG.shadow_color, _CONFIG.label_opacity))
    for (run, font), offset in zip(runs, np.cumsum([margin, *advances]), strict=False):
        context.text((x + offset, y + font_size + margin // 2), run, _CONFIG.text_color, font, "ls")


def _select_label_position(costs: np.ndarray, quad: np.ndarray, width: int, height: int) -> list[int]:
    """Return the label's top left, on the side of `quad` where it covers the least of other lines and labels."""
    gap = _CONFIG.label_gap
    left, top = quad.min(0)
    right, bottom = quad.max(0)
    middle = quad[:, 1].mean() - height / 2
    candidates = [
        (quad[0, 0], quad[0, 1] - height - gap),
        (left, top - height - gap),
        (quad[3, 0], quad[3, 1] + gap),
        (left, bottom + gap),
        (right + gap, middle),
        (left - width - gap, middle),
    ]
    limits = np.maximum(0, (costs.shape[1] - width, costs.shape[0] - height))
    positions = np.clip(candidates, 0, limits).astype(int).tolist()
    return min(positions, key=lambda xy: costs[xy[1] : xy[1] + height, xy[0] : xy[0] + width].sum() // width)
