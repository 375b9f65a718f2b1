"""The types that every data-set reader returns."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np


class DatasetError(ValueError):
    """An unreadable ground-truth or results file. The message starts with the file and, where known, the line."""

    def __init__(self, source: object, reason: str, line_number: int | None = None) -> None:
        super().__init__(f"{source}, line {line_number}: {reason}" if line_number else f"{source}: {reason}")


@dataclass(frozen=True, eq=False)
class Item:
    """One word or line, of the ground truth or predicted. The text is stored in NFC, a quad in perimeter order."""

    polygon: np.ndarray  # float64 (point_count, 2): x, y in the stored pixel frame (EXIF is ignored)
    text: str | None = None  # None if the source has no transcription, and for `###`
    ignore: bool = False  # don't-care: `###`, or a difficult line
    script: str | None = None
    confidence: float | None = None  # predictions only

    def __post_init__(self) -> None:
        polygon = np.asarray(self.polygon, float)
        if polygon.shape[1:] != (2,) or not polygon.size or not np.isfinite(polygon).all():
            raise ValueError("a polygon must be a list of finite [x, y] points")
        object.__setattr__(self, "polygon", _order_corners(polygon) if len(polygon) == 4 else polygon)
        object.__setattr__(self, "text", self.text and normalize_text(self.text))


@dataclass(frozen=True, eq=False)
class Sample:
    """One scene image or word crop with its ground truth."""

    name: str  # unique in its set: the image's stem, prefixed by directories where stems may repeat
    image: Path | None  # None if the image is missing
    items: tuple[Item, ...] = ()
    mask: Path | None = None
    text: str | None = None  # cropped-word sets only; NFC
    characters: Path | None = None  # ICDAR 2013's list of the colors in `mask`
    background: int | None = None  # the mask's background gray level; None to take it from the mask's border
    fault: str | None = None  # the parse error that left `items` empty, in a set whose masks do not need them

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", self.text and normalize_text(self.text))


def normalize_text(text: str) -> str:
    """Return `text` in NFC, the form in which all transcriptions and file names are compared."""
    return unicodedata.normalize("NFC", text)


def create_rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    """Return float64 (4, 2): the corners of an axis-aligned box, clockwise from its top left."""
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def _order_corners(quad: np.ndarray) -> np.ndarray:
    """Return `quad` (4, 2) in perimeter order. Corners listed in Z order make two of its edges cross."""
    a, b, c, d = (complex(x, y) for x, y in quad.tolist())
    if _segments_cross(b, c, d, a):
        return quad[[0, 1, 3, 2]]
    if _segments_cross(a, b, c, d):
        return quad[[0, 2, 1, 3]]
    return quad


def _segments_cross(a: complex, b: complex, c: complex, d: complex) -> bool:
    """Return whether the segments a-b and c-d intersect at a point interior to both."""

    def get_side(start: complex, end: complex, point: complex) -> float:
        return ((end - start).conjugate() * (point - start)).imag

    return get_side(a, b, c) * get_side(a, b, d) < 0 and get_side(c, d, a) * get_side(c, d, b) < 0
