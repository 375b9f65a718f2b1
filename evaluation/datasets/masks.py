"""Pixel-level ground truth."""

import io
from importlib.resources.abc import Traversable

import numpy as np
from PIL import Image

from evaluation.datasets.rows import split_row
from evaluation.datasets.sample import DatasetError, Sample
from evaluation.datasets.text_files import parse_rows


def read_mask(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Return two disjoint bool (height, width) arrays: the text pixels and the don't-care pixels of `sample`."""
    if sample.mask is None:
        raise DatasetError(sample.name, "has no pixel mask")
    image = open_mask(sample.mask)
    text = binarize_mask(image, sample.background)
    ignore = np.zeros_like(text)
    rows = parse_rows(sample.characters, _parse_character_row) if sample.characters else ()
    if ignored_characters := [numbers for is_ignored, numbers in rows if is_ignored]:
        pixels = np.asarray(image)
        for *color, _, _, left, top, right, bottom in ignored_characters:
            window = np.s_[max(top, 0) : bottom + 1, max(left, 0) : right + 1]
            ignore[window] |= (pixels[window] == color).all(axis=2)
    return text & ~ignore, ignore


def open_mask(source: Traversable | bytes) -> Image.Image:
    """Return a mask's stored pixels as an RGB image."""
    try:
        with Image.open(io.BytesIO(source if isinstance(source, bytes) else source.read_bytes())) as image:
            return image.convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise DatasetError(source, getattr(error, "strerror", None) or "not a readable image") from None


def binarize_mask(mask: Image.Image, background: int | None) -> np.ndarray:
    """Return bool (height, width): gray < 255 on a white `background`, gray > 1 on a black one.

    If `background` is None, it is the median of the border.
    """
    gray = np.asarray(mask.convert("L"))
    if background is None:
        background = 255 * int(np.median(np.r_[gray[0], gray[-1], gray[:, 0], gray[:, -1]]) > 127)
    return gray < 255 if background else gray > 1


def _parse_character_row(row: str) -> tuple[bool, list[int]]:
    """`R G B cx cy left top right bottom "c"`, with `#` in front of a don't-care row."""
    numbers = [int(number) for number in split_row(row.removeprefix("#").lstrip(), 9)[0]]
    left, top, right, bottom = numbers[5:]
    if right < max(left, 0) or bottom < max(top, 0):
        raise ValueError("the character's box has right < left or bottom < top")
    return row.startswith("#"), numbers
