import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps, PngImagePlugin

from pipeline.input.images import ImageError, load, pages

NOISE = np.random.default_rng(0).integers(0, 256, (230, 330, 3), np.uint8)  # more than one band, in either orientation
SIGN = np.full((32, 48, 3), 255, np.uint8)
SIGN[8:24, 8:40] = 0


def encode_image(image, format="PNG", orientation=None, **settings):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    if orientation:
        settings["exif"] = exif = Image.Exif()
        exif[0x0112] = orientation
    image.save(file := io.BytesIO(), format, **settings)
    return file.getvalue()


@pytest.mark.parametrize("orientation", [None, 6])
def test_every_kind_of_source_gives_the_same_pixels(tmp_path, orientation):
    data = encode_image(NOISE, "JPEG", orientation)
    path = tmp_path / "größe 看板.jpg"
    path.write_bytes(data)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    with Image.open(path) as image:
        for source in (path, str(path), data, bytearray(data), io.BytesIO(data), image, np.asfortranarray(expected)):
            pixels = load(source).pixels
            assert pixels.flags.c_contiguous and pixels.dtype == np.uint8
            assert np.array_equal(pixels, expected)
    photo = load(path)
    assert (photo.name, photo.orientation, photo.page) == (str(path), orientation, None)
    assert load(photo) is photo


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_obeyed_or_ignored(format, orientation):
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(encode_image(NOISE, "PNG", orientation))))
    data = encode_image(NOISE, format, orientation)
    assert np.array_equal(load(data).pixels, expected)
    assert load(data).orientation == (orientation if orientation > 1 else None)
    assert np.array_equal(load(data, upright=False).pixels, NOISE)


def test_damaged_exif_does_not_lose_the_image():
    assert load(encode_image(SIGN, "PNG", exif=b"Exif\0\0nonsense")).pixels.shape == SIGN.shape


@pytest.mark.parametrize(
    ("format", "mode"),
    [("JPEG", "CMYK"), ("JPEG", "L"), ("JPEG", "RGB"), ("PNG", "1"), ("PNG", "P"), ("PNG", "RGBA"), ("TIFF", "CMYK")]
    + [(format, "RGB") for format in ("WEBP", "AVIF", "BMP", "GIF", "TIFF", "PPM", "JPEG2000")],
)
def test_formats_and_modes(format, mode):
    data = encode_image(Image.fromarray(SIGN).convert(mode), format, progressive=True)
    assert np.abs(load(data).pixels.astype(int) - SIGN).mean() < 3


def test_heic_orientation_is_reported_and_optional():
    path = Path(__file__).parents[1] / "fixtures" / "turned.heic"
    pixels = load(path).pixels
    assert load(path).orientation == 6
    assert np.array_equal(load(path, upright=False).pixels, np.rot90(pixels))
    assert pixels.shape == (96, 64, 3)
    assert pixels[10, 54, 1] < 40 and pixels[10, 10, 1] > 220  # the red corner is at the top right


@pytest.mark.parametrize(("format", "white"), [("PNG", 65535), ("PNG", 4095), ("TIFF", 65535), ("PPM", 65535)])
def test_deep_gray_is_scaled_not_clipped(format, white):
    gray = NOISE[..., 0]
    data = encode_image((gray * (white / 255)).round().astype(np.uint16), format)
    assert np.array_equal(load(data).pixels[..., 1], gray)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize("foreground", [0, 255])
def test_text_on_transparency_stays_visible(foreground, mode):
    image = Image.fromarray(np.dstack([np.full_like(SIGN, foreground), 255 - SIGN[..., 0]])).convert(mode)
    pixels = load(encode_image(image)).pixels
    assert abs(int(pixels[16, 16, 0]) - foreground) < 5 and pixels[0, 0, 0] == 255 - foreground


def test_arrays_of_other_types():
    for array in (SIGN / 255, SIGN.astype(float), SIGN.astype(int), SIGN[..., 0], SIGN[..., :1], SIGN[..., 0] > 0):
        assert np.array_equal(load(array).pixels, SIGN)


@pytest.mark.parametrize("shape", [(1, 1, 3), (30, 3000, 3), (3000, 1, 3)])
def test_extreme_shapes(shape):
    for format in ("PNG", "JPEG"):
        assert load(encode_image(np.zeros(shape, np.uint8), format)).pixels.shape == shape


def test_no_page_is_dropped_silently():
    data = encode_image(SIGN, "TIFF", save_all=True, append_images=[Image.fromarray(NOISE)])
    assert [(photo.page, photo.pixels.shape) for photo in pages(data)] == [(1, SIGN.shape), (2, NOISE.shape)]
    assert np.array_equal(load(data, page=2).pixels, NOISE)
    with pytest.raises(ImageError, match="2 pages"):
        load(data)
    with pytest.raises(ImageError, match="no page 3"):
        load(data, page=3)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [12_300, 60_000])
def test_an_oversized_image_is_refused_from_its_header(side):
    data = encode_image(SIGN)
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(ImageError, match="limit of 150 megapixels"):
        load(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"<html>404</html>", "not an image"),
        (encode_image(NOISE, "JPEG")[:9000], "truncated"),
        (encode_image(NOISE, "PNG")[:9000], "truncated"),
    ],
    ids=["missing", "empty", "html", "jpeg", "png"],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, data, reason):
    path = tmp_path / "bad.jpg"
    if data is not None:
        path.write_bytes(data)
    with pytest.raises(ImageError, match=f"bad.jpg: .*{reason}"):
        load(path)


@pytest.mark.parametrize("source", [None, 3, np.zeros(5), np.zeros((3, 9, 9)), np.zeros((0, 4, 3)), io.StringIO("x")])
def test_what_is_not_an_image(source):
    with pytest.raises(ImageError):
        load(source)


@pytest.mark.filterwarnings("ignore")
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(["JPEG", "PNG", "GIF", "WEBP"]), st.integers(0, 700), st.binary(max_size=2))
def test_damage_gives_a_image_or_one_line(format, index, replacement):
    data = encode_image(SIGN, format)
    index %= len(data)
    try:
        assert load(data[:index] + replacement + data[index + 1 :]).pixels.shape[2] == 3
    except ImageError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize("levels", [(0, 255), (0, 255, 128), (20, 210), (255, 0, 70, 190)])
def test_light_and_dark_text_on_transparency_are_both_visible(levels):
    pixels = np.zeros((300, 300, 4), np.uint8)
    pixels[100:290, 10:290] = (*[levels[-1]] * 3, 255)  # a large shape, which must not outweigh the captions
    for index, level in enumerate(levels):
        pixels[10 + 20 * index : 14 + 20 * index, 10:40] = (level, level, level, 255)
    gray = load(encode_image(pixels)).pixels[..., 0].astype(int)
    assert [gray[11 + 20 * index, 20] for index in range(len(levels))] == list(levels)
    assert min(abs(gray[0, 0] - level) for level in levels) >= 45


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "AVIF"])
def test_an_animation_that_starts_blank_gives_its_most_detailed_frame(format):
    blank, faded, full, other = map(Image.fromarray, (SIGN | 255, SIGN | 224, SIGN, np.roll(SIGN, 6, 1)))
    for frames in ([blank, faded, full, blank], [full, other]):
        data = encode_image(frames[0], format, save_all=True, append_images=frames[1:], quality=100)
        assert np.abs(load(data).pixels.astype(int) - SIGN).mean() < 3


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("orientation", [None, 6])
def test_a_jpeg_needs_its_pixel_data_but_not_its_end_marker(progressive, orientation):
    data = encode_image(NOISE, "JPEG", orientation, progressive=progressive)
    for missing_count in (1, 2):
        assert np.array_equal(load(data[:-missing_count]).pixels, load(data).pixels)
    for length in (len(data) - 200, data.rindex(b"\xff\xc4") if progressive else len(data) // 2):
        with pytest.raises(ImageError, match="truncated"):
            load(data[:length])


def test_a_jpeg_truncated_at_a_restart_marker_is_refused():
    data = encode_image(NOISE, "JPEG", restart_marker_rows=1)
    for marker in range(0xD0, 0xD8):
        with pytest.raises(ImageError, match="truncated"):
            load(data[: data.rindex(bytes([0xFF, marker]))])
    assert np.array_equal(load(data[:-2]).pixels, load(data).pixels)


@pytest.mark.parametrize(
    ("box", "expected"), [(b"irot\0", None), (b"irot\1", 8), (b"irot\2", 3), (b"imir\0", 4), (b"imir\1", 2)]
)
def test_heic_orientation_comes_from_the_container_not_from_exif(box, expected):
    data = (Path(__file__).parents[1] / "fixtures" / "turned.heic").read_bytes()
    edited = data.replace(b"irot\3", box)
    assert load(edited).orientation == expected
    assert np.abs(load(edited, upright=False).pixels.astype(int) - load(data, upright=False).pixels).mean() < 1


def test_large_png_metadata_is_accepted():
    metadata = PngImagePlugin.PngInfo()
    metadata.add_itxt("XML:com.adobe.xmp", "x" * 3_000_000, zip=True)
    assert np.array_equal(load(encode_image(SIGN, pnginfo=metadata)).pixels, SIGN)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["PNG", "TIFF", "AVIF"])
def test_pillows_pixel_limit_neither_applies_nor_changes(format, monkeypatch):
    data = encode_image(NOISE, format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 50_000)
    assert load(data).pixels.shape == NOISE.shape
    assert Image.MAX_IMAGE_PIXELS == 50_000


@pytest.mark.parametrize(("suffix", "has_alpha"), [(".png", False), (".png", True), (".tif", False), (".ppm", False)])
@pytest.mark.parametrize("bit_depth", [10, 12, 14, 16])
def test_deep_color_is_scaled_by_its_used_range(suffix, has_alpha, bit_depth):
    values = (NOISE[..., ::-1] * ((2**bit_depth - 1) / 255)).round().astype(np.uint16)
    if has_alpha:
        values = np.dstack([values, np.full(NOISE.shape[:2], 65535, np.uint16)])
    assert np.array_equal(load(cv2.imencode(suffix, values)[1].tobytes()).pixels, NOISE)


def test_a_dark_8_bit_image_is_not_brightened():
    assert np.array_equal(load(encode_image(NOISE // 64)).pixels, NOISE // 64)
