"""Encodes artifact images. It runs in the workers, so the parent process only writes bytes."""

import io

import numpy as np
from PIL import Image


def encode_png(pixels: np.ndarray | None) -> bytes:
    """Encode uint8 (height, width) or (height, width, 3)."""
    assert pixels is not None
    return _encode_image(Image.fromarray(pixels), "PNG", compress_level=2)


def encode_jpeg(image: Image.Image) -> bytes:
    return _encode_image(image, "JPEG", quality=90, subsampling=0)


def _encode_image(image: Image.Image, format: str, **settings: int) -> bytes:
    file = io.BytesIO()
    image.save(file, format, **settings)
    return file.getvalue()
