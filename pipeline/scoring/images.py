"""A data set's images, in the stored pixel frame that its ground truth uses."""

from pathlib import Path

import numpy as np

from pipeline.input.images import pages


def load_stored_pixels(path: Path) -> np.ndarray:
    """Return uint8 (height, width, 3): the first page as RGB, ignoring its EXIF orientation."""
    return next(pages(path, upright=False)).pixels


def crop_bounding_box(pixels: np.ndarray, polygon: np.ndarray) -> np.ndarray:
    """Return the view of `pixels` (height, width, 3) in the inclusive bounding box of `polygon` (point_count, 2).

    The crop has at least one pixel, even if `polygon` lies outside the image.
    """
    max_index = np.array(pixels.shape[1::-1]) - 1
    left, top = np.floor(polygon.min(axis=0)).clip(0, max_index).astype(int)
    right, bottom = np.ceil(polygon.max(axis=0)).clip(0, max_index).astype(int)
    return pixels[top : bottom + 1, left : right + 1]
