"""Converts decoded images of any mode, bit depth and orientation to 8-bit RGB arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from pipeline.input.header import ImageError, check_size

EXIF_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

_AXIS_SWAPPING_ORIENTATIONS = (5, 6, 7, 8)
_BOTTOM_UP_ORIENTATIONS = (3, 4, 7, 8)
_BAND_PIXELS = 1 << 16
_MIN_BAND_HEIGHT = 16
_WHITE_LEVELS = (255, 1023, 4095, 16383, 65535)
_MAX_UNIT_RANGE_VALUE = 1.5  # Filters overshoot 1 slightly.


@dataclass(frozen=True)
class BackgroundConfig:
    """Selects the gray level behind a transparent image."""

    min_contrast: int = 64
    """White and black are candidates only if the content's outline differs from them by this many levels."""
    max_conflict_count: int = 16
    """This many outline pixels may have less than `min_contrast`."""
    contrast_offset: float = 8
    """Added to each contrast in the cost's denominator."""
    min_alpha: int = 128
    """In images with an alpha of 255; it scales with the maximum alpha."""
    outline_width: int = 2


def convert_image(image: Image.Image, orientation: int | None = None) -> np.ndarray:
    """Return uint8 RGB (height, width, 3), with the EXIF `orientation` applied.

    Conversion in bands stays in the cache and, unlike `ImageOps.exif_transpose`, makes no third full-size copy.
    """
    is_deep = image.mode[0] in "IF"
    white_level = max(_find_white_level(np.asarray(band)) for band in _iterate_bands(image)) if is_deep else 255
    background = _select_background(image, BackgroundConfig()) if image.has_transparency_data and not is_deep else None
    width, height = image.size[::-1] if orientation in _AXIS_SWAPPING_ORIENTATIONS else image.size
    pixels = np.empty((height, width, 3), np.uint8)
    top = 0
    for band in _iterate_bands(image, orientation):
        if is_deep:
            band = Image.fromarray(_scale_to_uint8(np.asarray(band), white_level))
        if background is not None:
            band = Image.alpha_composite(Image.new("RGBA", band.size, (background,) * 3), band.convert("RGBA"))
        pixels[top : top + band.height] = np.asarray(band if band.mode == "RGB" else band.convert("RGB"))
        top += band.height
    return pixels


def convert_array(array: np.ndarray) -> np.ndarray:
    """Return uint8 RGB (height, width, 3) for a numeric (height, width) or (height, width, 1 to 4) array."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim < 2 or array.shape[2:] not in ((), (2,), (3,), (4,)) or array.dtype.kind not in "buif":
        raise ImageError(f"expected numbers as height × width (× 1 to 4 channels), not {array.dtype} {array.shape}")
    check_size(array.shape[1], array.shape[0])
    array = reduce_bit_depth(array)
    return np.ascontiguousarray(array) if array.shape[2:] == (3,) else convert_image(Image.fromarray(array))


def reduce_bit_depth(array: np.ndarray) -> np.ndarray:
    """Return uint8 of the same (height, width[, channels]) shape. Color and alpha are scaled separately."""
    if array.dtype == np.uint8:
        return array
    if array.shape[2:] in ((2,), (4,)):
        return np.dstack([reduce_bit_depth(array[..., :-1]), reduce_bit_depth(array[..., -1])])
    return _scale_to_uint8(array, _find_white_level(array))


def _iterate_bands(image: Image.Image, orientation: int | None = None) -> Iterator[Image.Image]:
    """Yield the horizontal bands of the image with `orientation` applied, from top to bottom."""
    swaps_axes = orientation in _AXIS_SWAPPING_ORIENTATIONS
    width, height = image.size[::-1] if swaps_axes else image.size
    band_height = max(_MIN_BAND_HEIGHT, _BAND_PIXELS // width)
    for top in range(0, height, band_height):
        bottom = min(top + band_height, height)
        start, end = (height - bottom, height - top) if orientation in _BOTTOM_UP_ORIENTATIONS else (top, bottom)
        band = image.crop((start, 0, end, width) if swaps_axes else (0, start, width, end))
        yield band.transpose(EXIF_TRANSPOSES[orientation]) if orientation else band


def _select_background(image: Image.Image, config: BackgroundConfig) -> int | None:
    """Return the gray level that contrasts most with the content's outline, or None for an opaque image.

    Dark content gets white and light content black. An image with both gets an intermediate level.
    """
    min_alpha, max_alpha = (image if "A" in image.getbands() else image.convert("RGBA")).getchannel("A").getextrema()
    if min_alpha == 255:
        return None
    kernel = np.ones((2 * config.outline_width + 1,) * 2, np.uint8)
    counts = np.zeros(256)
    for band in _iterate_bands(image):
        gray, alpha = np.moveaxis(np.asarray(band.convert("RGBA").convert("LA")), 2, 0)
        is_content = alpha >= np.multiply(max_alpha, config.min_alpha / 255)
        is_outline = is_content & (cv2.erode(is_content.view(np.uint8), kernel) == 0)
        counts += np.bincount(gray[is_outline], minlength=256)
    levels = np.arange(256)
    candidates = [
        level
        for level in (255, 0)
        if counts[abs(levels - level) < config.min_contrast].sum() <= config.max_conflict_count
    ]
    candidates += range(config.min_contrast, 256 - config.min_contrast)
    # The square root keeps a small caption from being outweighed by a large shape.
    costs = (np.sqrt(counts) / (abs(np.subtract.outer(candidates, levels)) + config.contrast_offset) ** 2).sum(axis=1)
    return candidates[costs.argmin()]


def _find_white_level(values: np.ndarray) -> float:
    """Return the maximum of the smallest common range that holds `values`: cameras store 10 to 14 bits in 16."""
    peak = float(values.max(initial=0, where=np.isfinite(values)))
    if values.dtype.kind in "bf" and peak < _MAX_UNIT_RANGE_VALUE:
        return 1
    return next((level for level in _WHITE_LEVELS if peak < level + 1), peak)


def _scale_to_uint8(values: np.ndarray, white_level: float) -> np.ndarray:
    scaled = np.nan_to_num(values * np.float32(255 / white_level), copy=False)
    return scaled.clip(0, 255, out=scaled).round(out=scaled).astype(np.uint8)
