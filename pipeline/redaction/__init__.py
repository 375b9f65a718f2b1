"""Redaction: a copy of an image file with its text covered by opaque fill, and without its metadata."""

import io
from typing import Any

import cv2
import numpy as np
from PIL import Image

from pipeline.extras import MissingExtraError, import_extra
from pipeline.input.animation import is_animation
from pipeline.input.document import Document, open_document
from pipeline.input.header import ImageError, identify_image, open_image, read_bytes, translate_decode_errors
from pipeline.input.images import Photo, Source, decode_page, load
from pipeline.input.page import Page
from pipeline.input.video import SIGNATURE_LENGTH, is_video
from pipeline.redaction.config import RedactionConfig
from pipeline.redaction.encoding import copy_frame, encode_frames, encode_pages, fill_mask
from pipeline.redaction.masks import TextReader, compute_mask, propagate_masks
from pipeline.redaction.matching import Pattern, compile_pattern

__all__ = ["compile_pattern", "get_suffix", "redact_file"]

MAX_ANIMATION_PIXELS = 500_000_000  # over all frames, which are held in memory together

_SUFFIXES = {"JPEG": ".jpg", "TIFF": ".tif", "JPEG2000": ".jp2", "HEIF": ".heic"}


def redact_file(
    reader: TextReader, source: Source, match: str | None = None, config: RedactionConfig | None = None
) -> bytes:
    """Return a redacted copy of every page or frame of `source`, in its format; PNG for an array or a PIL image.

    With the regular expression `match`, only the words that it touches and the uncertain words are covered.
    Raises `ImageError` for a source that cannot be redacted completely.
    """
    pattern = None if match is None else compile_pattern(match)
    redactor = _Redactor(reader, pattern, config or RedactionConfig())
    if isinstance(source, Photo | np.ndarray | Image.Image):
        decoded = load(source)
        image = source if isinstance(source, Image.Image) else Image.fromarray(decoded.pixels)
        return encode_frames([redactor.redact_frame(copy_frame(image, decoded))], "PNG", {})
    with open_document(source) as document:
        if document.pdf or is_video(read_bytes(document.file, 0, SIGNATURE_LENGTH)):
            raise ImageError(f"a {'PDF' if document.pdf else 'video'} cannot be redacted", document.name)
        if document.tiff:
            return encode_pages(redactor.redact_page(document, page) for page in document.list_pages())
        with translate_decode_errors(document.name):
            image = identify_image(document.file)
            image_format = "JPEG" if image.format == "MPO" else str(image.format)  # MPO's other frames are previews.
            if image_format == "HEIF":
                _check_heic_encoder()
            animation = _copy_animation(image) if is_animation(image) else None
        if animation:
            frames, options = animation
            redactor.redact_animation(frames)
            return encode_frames(frames, image_format, options)
        frame, options = redactor.redact_page(document, document.list_pages()[0])
        return encode_frames([frame], image_format, options)


def get_suffix(data: bytes) -> str:
    """Return the usual file name suffix for the encoded image `data`."""
    with open_image(data) as image:
        return _SUFFIXES.get(str(image.format), f".{image.format}".lower())


class _Redactor:
    def __init__(self, reader: TextReader, pattern: Pattern | None, config: RedactionConfig) -> None:
        self._reader = reader
        self._pattern = pattern
        self._config = config

    def redact_frame(self, frame: Image.Image) -> Image.Image:
        """Cover the text of a frame from `copy_frame`, in place, and return the frame."""
        fill_mask(frame, self._compute_mask(frame))
        return frame

    def redact_page(self, document: Document, page: Page) -> tuple[Image.Image, dict[str, Any]]:
        """Return the redacted copy of a still image or a TIFF page, with its save options."""
        decoded = decode_page(document, page)
        with translate_decode_errors(document.name):
            image = identify_image(io.BytesIO(document.extract_pages([page])[0]))
            options = _get_resolution(image)
            frame = copy_frame(image, decoded)
        return self.redact_frame(frame), options

    def redact_animation(self, frames: list[Image.Image]) -> None:
        """Cover the text of frames from `copy_frame`, in place."""
        masks = list(map(self._compute_mask, frames))
        propagate_masks(masks, frames, self._config)
        for frame, mask in zip(frames, masks, strict=True):
            fill_mask(frame, mask)

    def _compute_mask(self, frame: Image.Image) -> np.ndarray:
        return compute_mask(self._reader, _render_views(frame), self._pattern, self._config)


def _copy_animation(image: Any) -> tuple[list[Image.Image], dict[str, Any]]:
    """Return the frames of an animated PIL image, and the save options that keep its timing."""
    if image.n_frames * image.width * image.height > MAX_ANIMATION_PIXELS:
        raise ImageError(
            f"{image.n_frames} frames of {image.width} × {image.height} exceed the limit of "
            f"{MAX_ANIMATION_PIXELS // 1_000_000} megapixels for redacting an animation"
        )
    options = {name: image.info[name] for name in ("loop", "default_image") if name in image.info}
    frames = []
    durations = []
    for index in range(image.n_frames):
        image.seek(index)
        frames.append(copy_frame(image, load(image)))
        durations.append(round(image.info.get("duration", 0)))
    # An APNG's default image is not part of the animation, and has no duration.
    return frames, options | {"duration": durations[1:] if options.get("default_image") else durations}


def _render_views(frame: Image.Image) -> list[np.ndarray]:
    """Return the uint8 (height, width, 3) renderings in which a frame from `copy_frame` can show text.

    A frame with transparency has a second one: every pixel that is not fully transparent made opaque, on the
    opposite background. It shows text that is nearly transparent, or that has the first background's color.
    """
    pixels = load(frame).pixels
    if frame.mode != "RGBA" or (alpha := np.asarray(frame.getchannel("A"))).min() == 255:
        return [pixels]
    opaque = cv2.cvtColor(np.asarray(frame), cv2.COLOR_RGBA2RGB)
    opaque[alpha == 0] = 255 - pixels[alpha == 0]
    return [pixels, opaque]


def _get_resolution(image: Image.Image) -> dict[str, Any]:
    """Return the save option that keeps the printed size, if the file states it."""
    dpi = image.info.get("dpi")
    return {"dpi": tuple(map(float, dpi))} if dpi and all(1 < value < 2**16 for value in dpi) else {}


def _check_heic_encoder() -> None:
    try:
        import_extra("pillow_heif", "heic")
    except MissingExtraError as error:
        raise ImageError(f"a HEIC copy cannot be encoded: {error}") from error
