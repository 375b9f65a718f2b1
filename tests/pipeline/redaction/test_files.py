"""Redacted copies of every kind of file. A stand-in reader finds dark-gray rectangles as text."""

import io
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence, PngImagePlugin

from pipeline import ImageError, load, pages, redaction
from pipeline.redaction import get_suffix, redact_file
from pipeline.result import Line, Result, Word
from tests.pipeline.videos import write_video

BACKGROUND_LEVEL = 220
TEXT_LEVEL = 90
SECRET = "SECRET-4111"


class RectangleReader:
    def __init__(self, missed_calls=()):
        self._missed_calls = missed_calls
        self._call_count = 0

    def detect(self, pixels, *, sensitive=False):
        if not sensitive:
            return Result(*pixels.shape[1::-1], [])
        self._call_count += 1
        left, top, width, height = cv2.boundingRect(np.uint8(abs(pixels[..., 1].astype(int) - TEXT_LEVEL) < 20))
        quad = ((left, top), (left + width, top), (left + width, top + height), (left, top + height))
        is_found = width and self._call_count not in self._missed_calls
        return Result(*pixels.shape[1::-1], [Line(quad, 1, [Word(quad, 1)], "regions")] if is_found else [])


def create_image(left=16, mode="RGB"):
    pixels = np.full((64, 96, 3), BACKGROUND_LEVEL, np.uint8)
    pixels[16:26, left : left + 24] = TEXT_LEVEL
    if mode == "I;16":
        return Image.fromarray(pixels[..., 0].astype(np.uint16) * 257)
    return Image.fromarray(pixels).convert(mode, palette=Image.Palette.ADAPTIVE)


def encode_image(image, image_format, **options):
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file.getvalue()


def redact_bytes(data, reader=None):
    return Image.open(io.BytesIO(redact_file(reader or RectangleReader(), data)))


def assert_covered(pixels, left=16, tolerance=0):
    """Assert that the text and a margin are black, and that the rest is unchanged."""
    pixels = np.asarray(pixels)[..., :3].astype(int)
    assert pixels.shape[:2] == (64, 96)
    assert pixels[14:28, left - 2 : left + 26].max() <= tolerance
    assert abs(pixels[40:] - BACKGROUND_LEVEL).max() <= tolerance
    assert abs(pixels[:, left + 40 :] - BACKGROUND_LEVEL).max() <= tolerance


@pytest.mark.parametrize(
    ("image_format", "mode"),
    [
        *(("JPEG", mode) for mode in ("RGB", "L", "CMYK")),
        *(("PNG", mode) for mode in ("RGB", "RGBA", "LA", "P", "I;16")),
        *(("TIFF", mode) for mode in ("RGB", "CMYK", "P", "I;16", "F")),
        *((name, "RGB") for name in ("GIF", "BMP", "PPM", "WEBP", "AVIF", "JPEG2000")),
    ],
)
def test_copy_keeps_the_format_and_covers_the_text(image_format, mode):
    copy = redact_bytes(encode_image(create_image(mode=mode), image_format))
    assert copy.format == image_format
    assert_covered(load(copy).pixels, tolerance=12 if image_format in ("JPEG", "WEBP", "AVIF") else 0)


@pytest.mark.parametrize(
    ("image_format", "mode"), [("JPEG", "RGB"), ("PNG", "RGBA"), ("PNG", "I;16"), ("TIFF", "RGBA"), ("WEBP", "RGB")]
)
@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_rotated_copy_is_upright(image_format, mode, orientation):
    stored = create_image(mode=mode)
    if mode == "RGBA":
        stored.putpixel((0, 0), (0, 0, 0, 0))
    stored.getexif()[ExifTags.Base.Orientation] = {6: 8, 8: 6}.get(orientation, orientation)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    copy = redact_bytes(encode_image(ImageOps.exif_transpose(stored), image_format, exif=exif))
    assert ExifTags.Base.Orientation not in copy.getexif()
    assert_covered(load(copy).pixels, tolerance=12)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "TIFF", "WEBP", "GIF", "AVIF", "JPEG2000"])
def test_copy_has_no_metadata(image_format):
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = SECRET
    text_chunks = PngImagePlugin.PngInfo()
    text_chunks.add_text("Title", SECRET)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    options = {"exif": exif, "pnginfo": text_chunks, "comment": SECRET, "xmp": SECRET.encode(), "icc_profile": profile}
    data = encode_image(create_image(), image_format, **options)
    assert SECRET.encode() in data
    redacted = redact_file(RectangleReader(), data + SECRET.encode())
    assert SECRET.encode() not in redacted
    assert not any(Image.open(io.BytesIO(redacted)).info.get(name) for name in ("exif", "xmp", "icc_profile"))


def test_embedded_previews_are_dropped():
    thumbnail = create_image().reduce(4)
    data = encode_image(create_image(), "MPO", save_all=True, append_images=[thumbnail])
    assert redact_file(RectangleReader(), data).count(b"\xff\xd8\xff") == 1
    thumbnail = thumbnail.copy()
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    assert redact_bytes(encode_image(create_image(), "TIFF", save_all=True, append_images=[thumbnail])).n_frames == 1


def test_every_tiff_page_is_redacted():
    bilevel = Image.new("1", (40, 30), 1)
    others = [create_image(40, "L"), bilevel]
    data = encode_image(create_image(), "TIFF", save_all=True, append_images=others, dpi=(300, 300))
    redacted = redact_file(RectangleReader(), data)
    first, second, third = pages(redacted)
    assert_covered(first.pixels)
    assert_covered(second.pixels, left=40)
    np.testing.assert_array_equal(third.pixels, load(bilevel).pixels)
    assert Image.open(io.BytesIO(redacted)).info["dpi"] == (300, 300)


@pytest.mark.parametrize("image_format", ["GIF", "PNG", "WEBP", "AVIF"])
def test_every_animation_frame_is_redacted(image_format):
    lefts = [8, 24, 40]
    first, *others = map(create_image, lefts)
    data = encode_image(first, image_format, save_all=True, append_images=others, duration=[100, 200, 300], loop=0)
    durations = []
    for frame, left in zip(ImageSequence.Iterator(redact_bytes(data)), lefts, strict=True):
        assert_covered(frame.convert("RGB"), left, tolerance=12)
        durations.append(frame.info["duration"])
    assert durations == [100, 200, 300]


def test_text_missed_in_some_animation_frames_is_covered():
    frames = [create_image() for _ in range(4)]
    for index, frame in enumerate(frames):
        frame.putpixel((index, 0), (255, 255, 255))
    data = encode_image(frames[0], "GIF", save_all=True, append_images=frames[1:])
    copy = redact_bytes(data, RectangleReader(missed_calls=(1, 2, 4)))
    assert copy.n_frames == 4
    for frame in ImageSequence.Iterator(copy):
        assert_covered(frame.convert("RGB"))


def test_animation_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(redaction, "MAX_ANIMATION_PIXELS", 10_000)
    with pytest.raises(ImageError, match="exceed the limit"):
        redact_bytes(encode_image(create_image(), "GIF", save_all=True, append_images=[create_image(30)]))


@pytest.mark.parametrize("image_format", ["PNG", "GIF", "WEBP", "TIFF"])
def test_fill_is_opaque_and_transparent_pixels_hide_nothing(image_format):
    rgba = np.array(create_image(mode="RGBA"))
    rgba[..., 3] = 255 * (rgba[..., 0] == TEXT_LEVEL)
    rgba[44:54, 10:50, :3] = 30
    copy = redact_bytes(encode_image(Image.fromarray(rgba), image_format, lossless=True, exact=True))
    pixels = np.asarray(copy.convert("RGBA"))
    assert (pixels[14:28, 14:42] == (0, 0, 0, 255)).all()
    assert not pixels[40:].any()


def test_nearly_transparent_text_is_covered():
    image = create_image()
    image.putalpha(3)
    assert_covered(redact_bytes(encode_image(image, "PNG")))


def test_array_gives_a_png():
    redacted = redact_file(RectangleReader(), np.asarray(create_image()))
    assert get_suffix(redacted) == ".png"
    assert_covered(load(redacted).pixels)


def test_damaged_page_refuses_the_whole_file():
    data = encode_image(create_image(), "TIFF", save_all=True, append_images=[create_image()])
    with pytest.raises(ImageError):
        redact_bytes(data[:-5000])


def test_heic_without_an_encoder_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(ImageError, match=r"pip install .*\[heic\]"):
        redact_file(RectangleReader(), next(Path(__file__).parents[1].rglob("*.heic")))


def test_heic_copy_is_rotated_once(monkeypatch):
    frames = []
    encoder = SimpleNamespace(
        from_pillow=lambda frame: frames.append(frame) or SimpleNamespace(save=lambda *_, **__: None)
    )
    monkeypatch.setitem(sys.modules, "pillow_heif", encoder)
    path = next(Path(__file__).parents[1].rglob("*.heic"))
    redact_file(RectangleReader(missed_calls=[1]), path)
    np.testing.assert_array_equal(frames[0], load(path).pixels)


def test_pdf_and_video_are_refused(tmp_path):
    with pytest.raises(ImageError, match="a PDF cannot be redacted"):
        redact_bytes(encode_image(create_image(), "PDF"))
    with pytest.raises(ImageError, match="clip.mp4: a video cannot be redacted"):
        redact_bytes(write_video(tmp_path / "clip.mp4", [np.asarray(create_image())]))
