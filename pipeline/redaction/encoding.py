"""Copies an image's pixels, and nothing else, into a new file of the same format."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

from pipeline.extras import import_extra
from pipeline.input.images import Photo
from pipeline.input.pixels import EXIF_TRANSPOSES

_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"lossless": True, "method": 1},
    "AVIF": {"quality": 90, "speed": 8},
    "HEIF": {"quality": 90},
}
_TRANSPARENT_INDEX = 255


def copy_frame(image: Image.Image, decoded: Photo) -> Image.Image:
    """Return the current frame, upright, without metadata, a palette or the colors of fully transparent pixels.

    `decoded` is the loader's version of the frame. `image` adds what that lacks: alpha, or more than 8 bits.
    """
    is_deep = image.mode[0] in "IF"
    if not is_deep and not image.has_transparency_data:
        mode = image.mode if image.mode in ("1", "L") else "RGB"
        return Image.fromarray(decoded.pixels).convert(mode, dither=Image.Dither.NONE)
    frame = image.copy() if is_deep else image.convert("RGBA")
    # Some decoders apply the orientation themselves, and remove the tag.
    if decoded.orientation and image.getexif().get(ExifTags.Base.Orientation) in EXIF_TRANSPOSES:
        frame = frame.transpose(EXIF_TRANSPOSES[decoded.orientation])
    if is_deep:
        return Image.frombytes(frame.mode, frame.size, frame.tobytes())
    rgba = np.array(frame)
    if rgba[..., 3].min() == 255:
        rgba[..., :3] = decoded.pixels
    rgba[rgba[..., 3] == 0] = 0
    return Image.fromarray(rgba)


def fill_mask(frame: Image.Image, mask: np.ndarray) -> None:
    """Make a frame from `copy_frame` opaque black wherever uint8 (height, width) `mask` is not 0."""
    frame.paste(
        Image.new(frame.mode, frame.size, "black" if frame.mode == "RGBA" else 0), mask=Image.fromarray(mask > 0)
    )


def encode_pages(pages: Iterable[tuple[Image.Image, dict[str, Any]]]) -> bytes:
    """Return a TIFF of pages, each with its save options. Only one page is decoded at a time."""
    file = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(file) as writer:
        for page, options in pages:
            page.save(writer, "TIFF", compression="group4" if page.mode == "1" else "tiff_adobe_deflate", **options)
            writer.newFrame()
    return file.getvalue()


def encode_frames(frames: Sequence[Image.Image], image_format: str, options: dict[str, Any]) -> bytes:
    """Return a still image or an animation in Pillow's `image_format`."""
    file = io.BytesIO()
    options = _SAVE_OPTIONS.get(image_format, {}) | options
    if image_format == "HEIF":
        import_extra("pillow_heif", "heic").from_pillow(frames[0]).save(file, **options)
        return file.getvalue()
    if image_format == "GIF":
        if any(frame.mode == "RGBA" for frame in frames):
            options |= {"disposal": 2}  # Earlier frames must not show through later ones.
        frames = [_quantize_frame(frame) for frame in frames]
    if len(frames) > 1:
        options |= {"save_all": True, "append_images": frames[1:]}
    frames[0].save(file, image_format, **options)
    return file.getvalue()


def _quantize_frame(frame: Image.Image) -> Image.Image:
    """Return a palette image. Median cut keeps the colors if they fit, which Pillow's method for RGBA does not."""
    if frame.mode != "RGBA":
        return frame
    quantized = frame.convert("RGB").quantize(_TRANSPARENT_INDEX)
    quantized.putpalette(bytes(quantized.getpalette() or ()).ljust(3 * 256, b"\0"))
    quantized.paste(_TRANSPARENT_INDEX, mask=Image.fromarray(np.asarray(frame)[..., 3] == 0))
    quantized.info["transparency"] = _TRANSPARENT_INDEX
    return quantized
