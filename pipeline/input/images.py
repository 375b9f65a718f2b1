"""The loader: a path, bytes, a file, a PIL image or an array becomes upright 8-bit RGB at full size."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import IO

import cv2
import numpy as np
from PIL import ExifTags, Image

from pipeline.input.animation import AnimationConfig, is_animation, select_frame
from pipeline.input.document import Document, open_document
from pipeline.input.header import (
    Encoded,
    ImageError,
    check_size,
    identify_image,
    read_bytes,
    translate_decode_errors,
)
from pipeline.input.heif import find_heif_orientation
from pipeline.input.jpeg import has_all_scans, terminate_jpeg
from pipeline.input.page import Page
from pipeline.input.pixels import EXIF_TRANSPOSES, convert_array, convert_image, reduce_bit_depth

__all__ = ["ImageError", "Photo", "Source", "decode_page", "load", "pages"]

_INVERSE_ORIENTATIONS = {6: 8, 8: 6}  # The others are their own inverses.
_JPEG_FORMATS = ("JPEG", "MPO")
_DEEP_COLOR_FORMATS = ("PNG", "TIFF", "PPM", "JPEG2000")
_MAX_14_BIT_HIGH_BYTE = 64


@dataclass(frozen=True, eq=False)
class Photo:
    """A decoded image."""

    pixels: np.ndarray = field(repr=False)
    """C-contiguous uint8 RGB (height, width, 3)."""
    name: str | None = None
    orientation: int | None = None
    """The EXIF orientation (2 to 8) that was applied, if any."""
    page: int | None = None
    """Counted from 1 in a PDF or a TIFF of several pages, else None."""


Source = Encoded | Image.Image | np.ndarray | Photo


def load(source: Source, *, page: int | None = None, upright: bool = True) -> Photo:
    """Decode one image, or raise `ImageError`.

    A file of several pages needs `page`, counted from 1. `upright=False` returns the pixels as they are stored,
    whatever the EXIF orientation. A PIL image gives its current page or frame.
    """
    if isinstance(source, Photo):
        return source
    if isinstance(source, np.ndarray):
        return Photo(convert_array(source))
    if isinstance(source, Image.Image):
        with translate_decode_errors(None):
            is_multipage = source.format == "TIFF" and getattr(source, "is_animated", False)
            return replace(_decode_image(source, upright), page=source.tell() + 1 if is_multipage else None)
    with open_document(source) as document:
        page_list = document.list_pages()
        if page is None and len(page_list) > 1:
            raise ImageError(f"it has {len(page_list)} pages; iterate over them with pipeline.pages()", document.name)
        if page is not None and not 1 <= page <= len(page_list):
            raise ImageError(f"it has no page {page}", document.name)
        return decode_page(document, page_list[(page or 1) - 1], upright)


def pages(source: Source, *, upright: bool = True) -> Iterator[Photo]:
    """Yield every page of `source`, decoded one at a time. A damaged page raises `ImageError` when it is reached."""
    if isinstance(source, Photo | np.ndarray | Image.Image):
        yield load(source, upright=upright)
        return
    with open_document(source) as document:
        for page in document.list_pages():
            yield decode_page(document, page, upright)


def decode_page(document: Document, page: Page, upright: bool = True) -> Photo:
    """Decode one of `document.list_pages()`, or raise `ImageError`."""
    with translate_decode_errors(document.name):
        if page.error:
            raise ImageError(page.error)
        if page.location is not None and document.pdf:
            photo = Photo(document.pdf.render_page(page.location))
        elif page.location is not None and document.tiff:
            photo = _decode_file(io.BytesIO(document.tiff.extract_pages([page])[0]), upright)
        else:
            photo = _decode_file(document.file, upright)
    return replace(photo, name=document.name, page=page.number)


def _decode_file(file: IO[bytes], upright: bool) -> Photo:
    image = identify_image(file)
    check_size(*image.size)
    if image.format in _JPEG_FORMATS:
        try:
            return _decode_jpeg(image, upright)
        except OSError:
            if photo := _decode_unterminated_jpeg(image, read_bytes(file), upright):
                return photo
            raise
    if is_animation(image):
        frame_index = select_frame(image, AnimationConfig())
        image = identify_image(file)
        image.seek(frame_index)
    return _decode_image(image, upright, file)


def _decode_jpeg(image: Image.Image, upright: bool) -> Photo:
    if image.mode == "RGB" and not (upright and _get_orientation(image)):
        # The common case. Pillow decodes directly into the array, which saves a third of the time.
        padded = np.empty((image.height, image.width, 4), np.uint8)
        target = Image.frombuffer("RGBX", image.size, padded, "raw", "RGBX", 0, 1).im
        image.im = target
        image.load()
        if image.im is target:
            return Photo(cv2.cvtColor(padded, cv2.COLOR_RGBA2RGB))
    return _decode_image(image, upright)


def _decode_unterminated_jpeg(image: Image.Image, data: bytes, upright: bool) -> Photo | None:
    """Decode a JPEG that lacks only its end marker. Return None if pixel data is missing too."""
    if image.info.get("progressive") and not has_all_scans(data, len(image.getbands())):
        return None
    first, second = (_decode_jpeg(identify_image(io.BytesIO(copy)), upright) for copy in terminate_jpeg(data))
    return first if np.array_equal(first.pixels, second.pixels) else None


def _decode_image(image: Image.Image, upright: bool, file: IO[bytes] | None = None) -> Photo:
    check_size(*image.size)
    # libheif applies the orientation on opening. Pillow applies a TIFF's on loading, and removes the tag.
    orientation = _get_orientation(image) or _parse_orientation(image.info.get("original_orientation"))
    image.load()
    if file and image.format == "HEIF":
        orientation = find_heif_orientation(read_bytes(file))
    pending_orientation = _get_orientation(image)
    if file and image.format in _DEEP_COLOR_FORMATS:
        image = _restore_low_bits(image, file)
    if upright:
        return Photo(convert_image(image, pending_orientation), orientation=orientation)
    if orientation and not pending_orientation:
        return Photo(convert_image(image, _INVERSE_ORIENTATIONS.get(orientation, orientation)))
    return Photo(convert_image(image))


def _restore_low_bits(image: Image.Image, file: IO[bytes]) -> Image.Image:
    """Decode 16-bit color again with OpenCV if it holds 14 bits or fewer: Pillow keeps only the high byte."""
    if image.mode not in ("RGB", "RGBA") or max(image.getpixel((0, 0))[:3]) > _MAX_14_BIT_HIGH_BYTE:  # type: ignore[index]
        return image
    if np.max(image.getextrema()[:3]) > _MAX_14_BIT_HIGH_BYTE:
        return image
    array = cv2.imdecode(np.frombuffer(read_bytes(file), np.uint8), cv2.IMREAD_UNCHANGED)
    if array is None or array.dtype != np.uint16 or array.shape != (image.height, image.width, len(image.mode)):
        return image
    conversion = cv2.COLOR_BGR2RGB if image.mode == "RGB" else cv2.COLOR_BGRA2RGBA
    return Image.fromarray(cv2.cvtColor(reduce_bit_depth(array), conversion))


def _get_orientation(image: Image.Image) -> int | None:
    try:
        return _parse_orientation(image.getexif().get(ExifTags.Base.Orientation))
    except (SyntaxError, ValueError):  # Damaged metadata does not affect the pixels.
        return None


def _parse_orientation(value: int | None) -> int | None:
    return int(value) if value is not None and value in EXIF_TRANSPOSES else None
