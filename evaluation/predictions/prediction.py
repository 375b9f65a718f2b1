"""A system's output for one image, in the stored pixel frame that the ground truth uses."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import numpy as np

from evaluation.datasets import Item
from evaluation.datasets.masks import binarize_mask, open_mask
from ocrbase.exif import INVERSE_TRANSFORMS


@dataclass(frozen=True, eq=False)
class Prediction:
    """Fields that the system did not output are None."""

    lines: tuple[Item, ...] | None = None
    words: tuple[Item, ...] | None = None
    text: str | None = None  # of a cropped word
    confidence: float | None = None
    mask: Traversable | bytes | None = None  # an image file, or its contents
    white_background: bool = False  # of the mask
    orientation: int = 1  # the EXIF orientation that was applied to the mask
    error: str | None = None

    def get_boxes(self, level: str) -> tuple[Item, ...]:
        return (self.lines if level == "lines" else self.words) or ()

    def load_mask(self, default_shape: tuple[int, ...]) -> np.ndarray:
        """Return bool (height, width): the text pixels in the stored frame, or zeros if there is no mask."""
        if self.mask is None:
            return np.zeros(default_shape, bool)
        image = open_mask(self.mask)
        text = binarize_mask(image, 255 if self.white_background else 0)
        if not self.white_background and not text.any():
            text = np.asarray(image.convert("L")) > 0  # a mask of 0 and 1
        mirror_x, mirror_y, transpose = INVERSE_TRANSFORMS[self.orientation]
        text = text[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1]
        return text.T if transpose else text


def parse_prediction(row: Mapping[str, Any]) -> Prediction:
    """Parse a row of `--format json`. A box needs only `quad`, and a line without `words` is one word."""
    if "error" in row:
        return Prediction(error=str(row["error"]))
    if not row.keys() & {"lines", "text", "mask"}:
        raise ValueError('expected "lines", "text", "mask" or "error"')
    orientation = row.get("orientation") or 1
    if orientation not in INVERSE_TRANSFORMS:
        raise ValueError(f"orientation must be from 1 to 8, not {orientation!r}")
    mirror_x, mirror_y, transpose = INVERSE_TRANSFORMS[orientation]

    def parse_item(box: Mapping[str, Any]) -> Item:
        upright = Item(box["quad"], _get_text(box), confidence=_get_confidence(box))
        if orientation == 1:
            return upright
        points = np.where([mirror_x, mirror_y], [row["width"], row["height"]] - upright.polygon, upright.polygon)
        return replace(upright, polygon=points[:, ::-1] if transpose else points)

    mask = Path(row["mask"]) if row.get("mask") else None
    prediction = Prediction(text=_get_text(row), confidence=_get_confidence(row), mask=mask, orientation=orientation)
    if "lines" not in row:
        return prediction
    words = tuple(parse_item(word) for line in row["lines"] for word in line.get("words", [line]))
    return replace(prediction, lines=tuple(map(parse_item, row["lines"])), words=words)


def _get_text(row: Mapping[str, Any]) -> str | None:
    text = row.get("text")
    if not isinstance(text, str | None):
        raise ValueError(f"text must be a string, not {text!r}")
    return text


def _get_confidence(row: Mapping[str, Any]) -> float | None:
    confidence = row.get("confidence")
    if confidence is not None and not (isinstance(confidence, int | float) and math.isfinite(confidence)):
        raise ValueError(f"confidence must be a finite number, not {confidence!r}")
    return confidence
