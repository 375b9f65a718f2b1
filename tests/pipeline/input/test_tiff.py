import io
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageSequence, TiffImagePlugin

from pipeline.input.document import Document
from pipeline.input.images import ImageError, decode_page, load, pages

IMAGES = list(map(Image.fromarray, np.random.default_rng(0).integers(0, 256, (3, 40, 56, 3), np.uint8)))


def encode_pages(images, subfile_types=(0, 0, 0), **options):
    file = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(file) as writer:
        for image, subfile_type in zip(images, subfile_types, strict=False):
            image.save(writer, "TIFF", tiffinfo={254: subfile_type}, **options)
            writer.newFrame()
    return file.getvalue()


def build_tiled_tiff(page_count):
    """Return a big-endian TIFF of 16 x 16 pages, each one tile whose gray level is the page index."""
    data = b"MM\0*\0\0\0\x08"
    for index in range(page_count):
        tile_offset = len(data) + 114
        tags = {256: 16, 257: 16, 258: 8, 259: 1, 262: 1, 322: 16, 323: 16, 324: tile_offset, 325: 256}
        data += struct.pack(">H", 9) + b"".join(struct.pack(">HHLL", tag, 4, 1, value) for tag, value in tags.items())
        data += struct.pack(">L", tile_offset + 256 if index < page_count - 1 else 0) + bytes([index]) * 256
    return data


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {}),
        ("RGB", {"big_tiff": True}),
        ("RGB", {"compression": "jpeg", "strip_size": 2000}),
        ("CMYK", {"compression": "tiff_lzw", "strip_size": 2000}),
        ("P", {"compression": "tiff_adobe_deflate"}),
        ("1", {"compression": "group4"}),
    ],
)
def test_pages_equal_pillows_frames(mode, options):
    data = encode_pages([image.convert(mode) for image in IMAGES], **options)
    expected = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data)))]
    assert np.array_equal([page.pixels for page in pages(data)], expected)


def test_thumbnails_are_not_pages():
    assert [page.page for page in pages(encode_pages(IMAGES, (0, 1, 2)))] == [1, 2]
    assert np.array_equal(load(encode_pages(IMAGES, (0, 1, 2)), page=2).pixels, IMAGES[2])
    for subfile_types in ((0, 1), (1, 0), (1,)):
        image = load(encode_pages(IMAGES, subfile_types))
        assert image.page is None and np.array_equal(image.pixels, IMAGES[np.argmin(subfile_types)])


@pytest.mark.parametrize("missing_count", [1, 300, 370])
def test_a_truncated_file_gives_its_complete_pages_and_then_an_error(missing_count):
    iterator = pages(build_tiled_tiff(3)[:-missing_count])
    assert [next(iterator).pixels[5, 5, 0] for _ in range(2)] == [0, 1]
    with pytest.raises(ImageError, match="truncated"):
        next(iterator)


def test_an_ifd_cycle_ends_the_document():
    data = bytearray(build_tiled_tiff(2))
    data[-260:-256] = struct.pack(">L", 8)
    assert [page.page for page in pages(data)] == [1, 2]


def test_the_bytes_read_are_linear_in_the_page_count():
    class CountingFile(io.BytesIO):
        byte_count = 0

        def read(self, size=-1):
            data = super().read(size)
            self.byte_count += len(data)
            return data

    data = build_tiled_tiff(200)
    document = Document(CountingFile(data), None)
    assert [decode_page(document, page).pixels[0, 0, 0] for page in document.list_pages()] == list(range(200))
    assert document.file.byte_count < 2 * len(data)


@pytest.mark.filterwarnings("ignore")
@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.integers(0, 125), st.binary(min_size=1, max_size=1))
def test_a_damaged_ifd_gives_pages_or_one_line(index, replacement):
    data = build_tiled_tiff(2)
    try:
        document = Document(io.BytesIO(data[:index] + replacement + data[index + 1 :]), None)
        for page in document.list_pages():
            assert page.pixel_count > 10_000 or decode_page(document, page).pixels.shape[2] == 3
    except ImageError as error:
        assert "\n" not in str(error)
