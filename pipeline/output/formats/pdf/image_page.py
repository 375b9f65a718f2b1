"""Makes a PDF page of an image, without lossy encoding."""

import io
import zlib
from typing import Any

import numpy as np
import pikepdf
from pikepdf import Dictionary, Name
from PIL import Image, ImageOps

from pipeline.input.document import Document
from pipeline.input.header import identify_image, read_bytes, translate_decode_errors
from pipeline.input.images import decode_page
from pipeline.input.page import Page
from pipeline.output.formats.frames import map_to_stored_point
from pipeline.result import Result

_POINTS_PER_INCH = 72
_DEFAULT_DPI = 200
_DPI_RANGE = (50, 4800)  # A value outside it is a placeholder.
_MAX_PAGE_SIDE = 14400  # in points; the limit of PDF viewers
_COLOR_SPACES = {"L": Name.DeviceGray, "RGB": Name.DeviceRGB, "CMYK": Name.DeviceCMYK}
_PROFILE_SIGNATURES = {"L": b"GRAY", "RGB": b"RGB ", "CMYK": b"CMYK"}
_PROFILE_SIGNATURE_SLICE = slice(16, 20)
_PNG_UP_FILTER = 2
_PNG_UP_PREDICTOR = 12


def add_image_page(
    target: pikepdf.Pdf, source: Document, source_page: Page, result: Result
) -> tuple[pikepdf.Page, int]:
    """Append a page that shows the image upright. Return it, and the number of bytes that it holds in memory."""
    with translate_decode_errors(None):
        is_tiff_page = source.tiff and source_page.location is not None
        data = source.extract_pages([source_page])[0] if is_tiff_page else read_bytes(source.file)
        image = identify_image(io.BytesIO(data))
        page_size = _compute_page_size(image, result)
        orientation = None
        if image.format in ("JPEG", "MPO") and image.mode in _COLOR_SPACES:
            stream = _embed_jpeg(target, data, image)
            orientation = result.orientation
        elif image.mode in ("RGBA", "LA", "P") and image.has_transparency_data and not _is_animated(image):
            pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))
            stream = _embed_pixels(target, pixels[..., :3], image.info)
            stream.SMask = _embed_pixels(target, pixels[..., 3:], {}, allows_bilevel=False)
        else:
            stream = _embed_pixels(target, decode_page(source, source_page).pixels, image.info)
    # An image fills the unit square, with its stored top left at (0, 1).
    corners = [map_to_stored_point(x, y, (1, 1), orientation) for x, y in ((0, 1), (1, 1), (0, 0))]
    origin, right, top = (np.array([x, 1 - y]) for x, y in corners)
    page_to_image = pikepdf.Matrix(*(right - origin) / page_size[0], *(top - origin) / page_size[1], *origin)
    page = Dictionary(
        Type=Name.Page,
        MediaBox=[0, 0, *page_size],
        Resources=Dictionary(XObject=Dictionary(Image=stream)),
        Contents=target.make_stream(b"q " + page_to_image.inverse().encode() + b" cm /Image Do Q\n"),
    )
    appended = pikepdf.Page(target.make_indirect(page))
    target.pages.append(appended)
    return appended, len(stream.read_raw_bytes())


def _is_animated(image: Image.Image) -> bool:
    return getattr(image, "is_animated", False)


def _compute_page_size(image: Image.Image, result: Result) -> tuple[float, float]:
    """Return the upright width and height in points, at the resolution that the file states."""
    dpi = [float(value) for value in image.info.get("dpi", (0, 0))]
    if not all(_DPI_RANGE[0] <= value <= _DPI_RANGE[1] for value in dpi):
        dpi = [_DEFAULT_DPI, _DEFAULT_DPI]
    stored_x, _ = map_to_stored_point(0.5, 0, (1, 1), result.orientation)
    x_dpi, y_dpi = dpi if stored_x == 0.5 else dpi[::-1]
    width = result.width * _POINTS_PER_INCH / x_dpi
    height = result.height * _POINTS_PER_INCH / y_dpi
    scale = min(1, _MAX_PAGE_SIDE / max(width, height))
    return width * scale, height * scale


def _embed_jpeg(target: pikepdf.Pdf, data: bytes, image: Image.Image) -> pikepdf.Stream:
    stream = _create_image_stream(target, data, image.size, image.mode, image.info)
    stream.Filter = Name.DCTDecode
    if image.mode == "CMYK":  # A JPEG stores these channels inverted.
        stream.Decode = pikepdf.Array([1, 0] * 4)
    return stream


def _embed_pixels(
    target: pikepdf.Pdf, pixels: np.ndarray, info: dict[Any, Any], allows_bilevel: bool = True
) -> pikepdf.Stream:
    """Deflate uint8 (height, width, 1 or 3), as gray or as one bit per pixel where that loses nothing."""
    height, width = pixels.shape[:2]
    if (pixels[..., 1:] == pixels[..., :1]).all():
        pixels = pixels[..., :1]
    channel_count = pixels.shape[2]
    is_bilevel = allows_bilevel and channel_count == 1 and bool(((pixels == 0) | (pixels == 255)).all())
    rows = np.packbits(pixels[..., 0], axis=1) if is_bilevel else pixels.reshape(height, -1)
    filtered = np.full((height, 1 + rows.shape[1]), _PNG_UP_FILTER, np.uint8)
    filtered[:, 1:] = rows
    filtered[1:, 1:] -= rows[:-1]
    data = zlib.compress(filtered.data, 3)
    stream = _create_image_stream(target, data, (width, height), "L" if channel_count == 1 else "RGB", info)
    bit_count = 1 if is_bilevel else 8
    stream.BitsPerComponent = bit_count
    stream.Filter = Name.FlateDecode
    stream.DecodeParms = Dictionary(
        Predictor=_PNG_UP_PREDICTOR, Colors=channel_count, BitsPerComponent=bit_count, Columns=width
    )
    return stream


def _create_image_stream(
    target: pikepdf.Pdf, data: bytes, size: tuple[int, int], mode: str, info: dict[Any, Any]
) -> pikepdf.Stream:
    color_space: pikepdf.Object = _COLOR_SPACES[mode]
    profile = info.get("icc_profile") or b""
    if profile[_PROFILE_SIGNATURE_SLICE] == _PROFILE_SIGNATURES[mode]:
        color_space = pikepdf.Array([Name.ICCBased, target.make_stream(profile, N=len(mode), Alternate=color_space)])
    return target.make_stream(
        data,
        Type=Name.XObject,
        Subtype=Name.Image,
        Width=size[0],
        Height=size[1],
        ColorSpace=color_space,
        BitsPerComponent=8,
    )
