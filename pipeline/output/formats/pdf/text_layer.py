"""Writes a result onto a PDF page as invisible text."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pikepdf
import shapely

from pipeline.escaping import escape_unprintable
from pipeline.output.formats.frames import map_to_stored_point
from pipeline.output.formats.pdf.font import ASCENT, UNITS_PER_EM, Encoding
from pipeline.result import Quad, Result
from recognition.bidi import reorder_characters

_ORIENTATIONS = {0: 1, 90: 6, 180: 3, 270: 8}  # EXIF orientation by /Rotate


@dataclass(frozen=True)
class TextLayerConfig:
    """Lengths are in text heights."""

    max_line_height_ratio: float = 1.7
    """Of a line to its tallest word. A taller line is curved, so each word gets its own baseline."""
    min_space: float = 0.2
    mean_glyph_width: float = 0.5
    """Before horizontal scaling."""
    min_size: float = 0.1
    """In points."""
    max_plain_angle: float = 0.015
    """In radians. Text that is tilted further from an axis is also given as actual text."""
    existing_text_margin: float = 0.25
    min_existing_fraction: float = 0.4
    """A word is already in the PDF if this many characters lie on it, for each of its own."""


_CONFIG = TextLayerConfig()


class _PlacedWord(NamedTuple):
    text: str
    corners: np.ndarray  # complex (4,), in user space, from the text's own top left


@dataclass(frozen=True)
class PageFrame:
    """The visible part of a page."""

    box: tuple[float, float, float, float]
    """Left, bottom, right and top, in user space."""
    rotation: int = 0

    def map_points(self, points: np.ndarray, result: Result) -> np.ndarray:
        """Map complex pixel coordinates of `result`, of any shape, to user space."""
        orientation = _ORIENTATIONS[self.rotation]
        x, y = map_to_stored_point(points.real / result.width, points.imag / result.height, (1, 1), orientation)
        left, bottom, right, top = self.box
        return left + x * (right - left) + 1j * (top - y * (top - bottom))


def inspect_page(page: Any) -> tuple[PageFrame, np.ndarray]:
    """Return a PDFium page's frame, and float (character_count, 2): the centers of its characters in user space."""
    with closing(page.get_textpage()) as text:
        boxes = np.array([text.get_charbox(index) for index in range(text.count_chars())], float).reshape(-1, 4)
    boxes = boxes[(boxes[:, 2:] != boxes[:, :2]).any(1)]  # PDFium generates spaces and line breaks without a box.
    return PageFrame(page.get_bbox(), page.get_rotation()), (boxes[:, :2] + boxes[:, 2:]) / 2


def add_text_layer(
    document: pikepdf.Pdf,
    page: pikepdf.Page,
    font_descriptor: pikepdf.Object,
    result: Result,
    frame: PageFrame,
    existing_centers: np.ndarray | None = None,
) -> None:
    """Add each word of `result`, except those that `existing_centers` show to be text already."""
    existing = shapely.STRtree(shapely.points(existing_centers)) if existing_centers is not None else None
    encoding = Encoding()
    operations = []
    for line in result.lines:
        words = [
            _PlacedWord(escape_unprintable(word.text), frame.map_points(_get_corners(word.quad), result))
            for word in line.words
            if word.text
        ]
        words = [word for word in words if existing is None or not _is_existing_text(word, existing)]
        corners = frame.map_points(_get_corners(line.quad), result)
        if words and _is_straight(words, corners):
            operations.append(_format_run(words, corners, encoding))
        else:
            operations += [_format_run([word], word.corners, encoding) for word in words]
    if operations:
        font_name = page.add_resource(encoding.create_font(document, font_descriptor), pikepdf.Name.Font, prefix="OCR")
        content = f"q BT 3 Tr {font_name} 1 Tf\n{''.join(operations)}ET Q\n"
        # Prepended, so that it does not depend on the graphics state that the page's own content leaves.
        page.contents_add(content.encode(), prepend=True)


def _get_corners(quad: Quad) -> np.ndarray:
    return np.array(quad, float) @ [1, 1j]


def _is_existing_text(word: _PlacedWord, existing: shapely.STRtree) -> bool:
    margin = _CONFIG.existing_text_margin * (word.corners[3] - word.corners[0])
    grown = word.corners + margin * np.array([-1, -1, 1, 1])
    polygon = shapely.convex_hull(shapely.multipoints(np.stack([grown.real, grown.imag], 1)))
    return len(existing.query(polygon, "intersects")) >= _CONFIG.min_existing_fraction * len(word.text)


def _is_straight(words: list[_PlacedWord], line_corners: np.ndarray) -> bool:
    word_height = max(abs(word.corners[3] - word.corners[0]) for word in words)
    return bool(abs(line_corners[3] - line_corners[0]) < _CONFIG.max_line_height_ratio * word_height)


def _format_run(words: list[_PlacedWord], corners: np.ndarray, encoding: Encoding) -> str:
    """Return one text operation that spreads each word over its extent along the baseline of `corners`.

    Readers expect glyphs from left to right in every script, and convert them to logical order themselves.
    """
    direction = np.exp(1j * np.angle(corners[2] - corners[3] + corners[1] - corners[0]))
    offsets = (corners / direction).imag
    bottom = offsets[2:].mean()
    height = max(offsets[:2].mean() - bottom, _CONFIG.min_size)
    extents = (np.array([word.corners for word in words]) / direction).real
    visual_texts = (reorder_characters(word.text) for word in words)
    spans = sorted(zip(extents.min(1).tolist(), extents.max(1).tolist(), visual_texts, strict=True))
    mean_advance = sum(right - left for left, right, _ in spans) / sum(len(word.text) for word in words)
    horizontal_scale = max(mean_advance, _CONFIG.min_size) / (_CONFIG.mean_glyph_width * height)
    unit = height * horizontal_scale / UNITS_PER_EM
    start = spans[0][0]
    origin = direction * complex(start, bottom + (1 - ASCENT / UNITS_PER_EM) * height)
    matrix = " ".join(f"{z.real:.5f} {z.imag:.5f}" for z in (height * direction, 1j * height * direction, origin))
    glyphs = _encode_spans(
        [((left - start) / unit, (right - start) / unit, text) for left, right, text in spans], encoding
    )
    operation = f"{matrix} Tm {100 * horizontal_scale:.3f} Tz [{glyphs}] TJ\n"
    if abs(direction.imag) > abs(direction.real):
        # PDFium sorts consecutive operations that start at one height by x, which would reverse vertical columns.
        space_code, _ = encoding.encode(" ", _CONFIG.min_space * UNITS_PER_EM)
        operation += f"<{space_code:04X}> Tj\n"
    text = " ".join(word.text for word in words)
    is_tilted = abs(np.angle(direction**4)) / 4 > _CONFIG.max_plain_angle
    if not is_tilted or text != " ".join(text for _, _, text in spans):
        return operation
    # Poppler splits tilted text between its glyphs, unless a Span gives the actual text. PDFium would then lose the
    # glyphs' positions, but it obeys only the innermost mark, and an empty one means none.
    actual_text = f"{text} ".encode("utf-16-be").hex()
    return f"/Span <</ActualText <FEFF{actual_text}>>> BDC /P <</ActualText ()>> BDC {operation}EMC EMC\n"


def _encode_spans(spans: list[tuple[float, float, str]], encoding: Encoding) -> str:
    """Return the elements of a TJ array for words at (left, right) in font units, each followed by a space."""
    elements = []
    position = 0.0
    for index, (left, right, text) in enumerate(spans):
        if left - position > _CONFIG.min_space * UNITS_PER_EM:
            elements.append(f"{position - left:.0f}")
            position = left
        next_left = spans[index + 1][0] if index + 1 < len(spans) else right + _CONFIG.min_space * UNITS_PER_EM
        right = min(right, next_left - _CONFIG.min_space * UNITS_PER_EM)
        ends = [*np.linspace(position, right, len(text) + 1)[1:].tolist(), next_left]
        codes = ""
        for character, end in zip(f"{text} ", ends, strict=True):
            code, width = encoding.encode(character, end - position)
            codes += f"{code:04X}"
            position += width
        elements.append(f"<{codes}>")
    return " ".join(elements)
