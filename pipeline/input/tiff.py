"""Random access to the pages of a TIFF.

Pillow and libtiff walk the chain of image file directories (IFDs) from its start to reach a page, which makes a whole
document quadratic. Here the chain is walked once, and a page is copied into a one-page TIFF for Pillow to decode.
"""

import io
import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import IO, NamedTuple

from PIL.ExifTags import Base as Tag

from pipeline.input.header import ImageError, read_bytes
from pipeline.input.page import Page

_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_BIG_TIFF_VERSION = b"+"
_LONG = 4
_LONG8 = 16
_INTEGER_CODES = {1: "B", 3: "H", 4: "L", 8: "h", 9: "l", 13: "L", 16: "Q", 17: "q", 18: "Q"}
_TYPE_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}
_THUMBNAIL_OR_MASK_BITS = 0b101  # of NewSubfileType
_THUMBNAIL_SUBFILE_TYPE = 2
_MAX_JPEG_TABLE_SIZE = 1024

# Each tag that holds file offsets, with the tag that holds their byte counts.
_OFFSET_TAGS: dict[int, int | None] = {
    Tag.StripOffsets: Tag.StripByteCounts,
    Tag.TileOffsets: Tag.TileByteCounts,
    Tag.JpegIFOffset: Tag.JpegIFByteCount,
    Tag.JpegQTables: None,
    Tag.JpegDCTables: None,
    Tag.JpegACTables: None,
}
_DECODING_TAGS = frozenset(range(Tag.ImageWidth, Tag.ReferenceBlackWhite + 1)) - {
    Tag.ImageDescription,
    Tag.FreeOffsets,
    Tag.FreeByteCounts,
    Tag.SubIFDs,
}


class _Entry(NamedTuple):
    type: int
    value_count: int
    field: bytes
    """The value if it fits, else its offset."""


def is_tiff(file: IO[bytes]) -> bool:
    return read_bytes(file, 0, 4) in _SIGNATURES


class TiffDocument:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._file_size = file.seek(0, io.SEEK_END)
        signature = read_bytes(file, 0, 4)
        is_big = _BIG_TIFF_VERSION in signature
        self._byte_order = "<" if signature.startswith(b"II") else ">"
        self._offset_type = _LONG8 if is_big else _LONG
        self._offset = struct.Struct(self._byte_order + _INTEGER_CODES[self._offset_type])
        self._entry_count = struct.Struct(self._byte_order + ("Q" if is_big else "H"))
        self._entry = struct.Struct(self._byte_order + ("HHQ8s" if is_big else "HHL4s"))
        self._header = read_bytes(file, 0, self._offset.size)

    def list_pages(self) -> list[Page]:
        """Return the pages without thumbnails and masks. A broken IFD chain ends in a page that has an `error`."""
        pages: list[Page] = []
        visited_offsets = {0}
        [first_offset] = self._offset.unpack(self._read(len(self._header), self._offset.size))
        offset = first_offset
        while offset not in visited_offsets:
            visited_offsets.add(offset)
            try:
                entries, next_offset = self._read_ifd(offset)
                if self._is_page(entries):
                    width = self._read_integer(entries, Tag.ImageWidth)
                    height = self._read_integer(entries, Tag.ImageLength)
                    pages.append(Page(len(pages) + 1, width * height, offset))
            except ImageError as error:
                pages.append(Page(len(pages) + 1, error=f"{error.reason}; any later pages are lost"))
                break
            offset = next_offset
        if len(pages) > 1:
            return pages
        page = pages[0] if pages else Page()
        return [replace(page, number=None, location=None if page.location == first_offset else page.location)]

    def extract_pages(self, pages: Sequence[Page]) -> tuple[bytes, list[Page]]:
        """Return a TIFF that holds only `pages` and starts with the first, and their locations in it."""
        output = bytearray(self._header + self._offset.pack(0))
        copies = [
            page if page.location is None else replace(page, location=self._copy_page(page.location, output))
            for page in pages
        ]
        self._offset.pack_into(output, len(self._header), copies[0].location or 0)
        return bytes(output), copies

    def _copy_page(self, ifd_offset: int, output: bytearray) -> int:
        """Append a page's data, tag values and IFD to `output`, and return the new IFD offset."""
        entries, _ = self._read_ifd(ifd_offset)
        offsets = {tag: values for tag in _OFFSET_TAGS if any(values := self._read_integers(entries, tag))}
        if not offsets:
            raise ImageError("damaged image (the TIFF page has no pixel data)")
        start = min(offset for values in offsets.values() for offset in values if offset)
        end = max(self._find_data_end(entries, tag, values) for tag, values in offsets.items())
        shift = len(output) - start
        output += self._read(start, end - start)

        packed_entries = []
        for tag in sorted(entries.keys() & _DECODING_TAGS):
            entry = entries[tag]
            if tag in offsets:
                entry = entry._replace(type=self._offset_type)
                value = b"".join(self._offset.pack(offset and offset + shift) for offset in offsets[tag])
            else:
                value = self._read_value(entry)
            if len(value) > self._offset.size:
                value = self._offset.pack(_append_aligned(output, value))
            packed_entries.append(self._entry.pack(tag, entry.type, entry.value_count, value))
        ifd = self._entry_count.pack(len(packed_entries)) + b"".join(packed_entries) + self._offset.pack(0)
        return _append_aligned(output, ifd)

    def _find_data_end(self, entries: dict[int, _Entry], tag: int, offsets: Sequence[int]) -> int:
        count_tag = _OFFSET_TAGS[tag]
        if count_tag is None:
            return min(max(offsets) + _MAX_JPEG_TABLE_SIZE, self._file_size)
        byte_counts = self._read_integers(entries, count_tag)
        return max(map(sum, zip(offsets, byte_counts, strict=False)), default=self._file_size)

    def _is_page(self, entries: dict[int, _Entry]) -> bool:
        return not (
            self._read_integer(entries, Tag.NewSubfileType) & _THUMBNAIL_OR_MASK_BITS
            or self._read_integer(entries, Tag.SubfileType) == _THUMBNAIL_SUBFILE_TYPE
        )

    def _read_ifd(self, offset: int) -> tuple[dict[int, _Entry], int]:
        """Return the entries by tag, and the offset of the next IFD."""
        [entry_count] = self._entry_count.unpack(self._read(offset, self._entry_count.size))
        data = self._read(offset + self._entry_count.size, entry_count * self._entry.size + self._offset.size)
        rows = self._entry.iter_unpack(data[: -self._offset.size])
        entries = {tag: _Entry(type, count, field) for tag, type, count, field in rows if type in _TYPE_SIZES}
        return entries, self._offset.unpack(data[-self._offset.size :])[0]

    def _read_integer(self, entries: dict[int, _Entry], tag: int) -> int:
        return next(iter(self._read_integers(entries, tag)), 0)

    def _read_integers(self, entries: dict[int, _Entry], tag: int) -> tuple[int, ...]:
        entry = entries.get(tag)
        if entry is None or entry.type not in _INTEGER_CODES:
            return ()
        value = self._read_value(entry)
        return struct.unpack(f"{self._byte_order}{entry.value_count}{_INTEGER_CODES[entry.type]}", value)

    def _read_value(self, entry: _Entry) -> bytes:
        size = entry.value_count * _TYPE_SIZES[entry.type]
        return entry.field[:size] if size <= len(entry.field) else self._read(self._offset.unpack(entry.field)[0], size)

    def _read(self, offset: int, size: int) -> bytes:
        if size < 0 or offset + size > self._file_size:
            raise ImageError("damaged image (the TIFF is truncated)")
        return read_bytes(self._file, offset, size)


def _append_aligned(output: bytearray, data: bytes) -> int:
    """Append `data` at an even offset, as TIFF requires, and return that offset."""
    output += bytes(len(output) % 2) + data
    return len(output) - len(data)
