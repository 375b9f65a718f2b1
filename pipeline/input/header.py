"""Opens input files as far as their headers. Does not import NumPy, so a batch's parent process can use it."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from PIL import Image, PngImagePlugin, UnidentifiedImageError

MAX_PIXELS = 150_000_000

Encoded = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]

# Pillow loads its first five plugins together, and the others only if none of those matches.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 1_000_000} megapixels"


class ImageError(ValueError):
    """An input that cannot be read as an image. `reason` is the message without the input's name."""

    def __init__(self, reason: str, name: str | None = None) -> None:
        super().__init__(f"{name}: {reason}" if name else reason)
        self.reason = reason


class _PillowLimits:
    """Replaces Pillow's process-wide limits while any thread decodes, and then restores the application's values."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._user_count = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._user_count:
                self._saved_limits = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK
                Image.MAX_IMAGE_PIXELS = 2 * MAX_PIXELS  # The AVIF decoder stops at half of this value.
                PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
            self._user_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._user_count -= 1
            if not self._user_count:
                Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = self._saved_limits


_pillow_limits = _PillowLimits()


def get_source_name(source: object) -> str | None:
    """Return a path as it was given, and None for other sources."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


@contextmanager
def translate_decode_errors(name: str | None) -> Iterator[None]:
    """Apply this package's size limits, and convert any decoder's exception to an `ImageError` for the input `name`."""
    try:
        with _pillow_limits:
            yield
    except ImageError as error:
        raise ImageError(error.reason, name) from error.__cause__
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ImageError(_TOO_LARGE, name) from error
    except MemoryError as error:
        raise ImageError("not enough memory to decode it", name) from error
    except Exception as error:
        reason = getattr(error, "strerror", None) or f"damaged image ({' '.join(str(error).split())})"
        raise ImageError(reason, name) from error


@contextmanager
def open_file(source: Encoded) -> Iterator[IO[bytes]]:
    """Yield `source` as a seekable binary file. Raises `ImageError` if it cannot be opened."""
    with ExitStack() as stack:
        with translate_decode_errors(get_source_name(source)):
            file: IO[bytes]
            if isinstance(source, str | os.PathLike):
                file = stack.enter_context(open(source, "rb"))  # noqa: PTH123 (Path("") is a directory)
                if not file.seekable():
                    file = io.BytesIO(file.read())
            else:
                data = source.read() if hasattr(source, "read") else source
                if not isinstance(data, bytes | bytearray | memoryview):
                    raise ImageError(
                        f"expected a path, bytes, a binary file, a PIL image or an array, not {type(source).__name__}"
                    )
                file = io.BytesIO(data)
        yield file


@contextmanager
def open_image(source: Encoded) -> Iterator[Image.Image]:
    """Yield `source` as a PIL image with its header read. Exceptions inside the block become `ImageError`."""
    with open_file(source) as file, translate_decode_errors(get_source_name(source)), identify_image(file) as image:
        yield image


def identify_image(file: IO[bytes]) -> Image.Image:
    """Read the header of an image in a supported format. Call it inside `translate_decode_errors`."""
    signature = read_bytes(file, 0, 8)
    formats: tuple[str, ...] = _FORMATS
    if signature[4:] == b"ftyp":  # AVIF, HEIC and MP4 share this container.
        import pi_heif

        pi_heif.register_heif_opener()
        formats = ("AVIF", "HEIF")
    try:
        return Image.open(file, formats=formats)
    except UnidentifiedImageError as error:
        raise ImageError("not an image in a supported format" if signature else "the file is empty") from error


def read_bytes(file: IO[bytes], offset: int = 0, size: int = -1) -> bytes:
    file.seek(offset)
    return file.read(size)


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(f"{width} × {height} is {_TOO_LARGE}")
    if width * height == 0:
        raise ImageError("the image has no pixels")
