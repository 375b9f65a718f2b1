"""Distinguishes a JPEG that lacks only its end marker from one that lacks pixel data."""

import re

_END_MARKER = b"\xff\xd9"
_PROGRESSIVE_FRAME_MARKER = b"\xff\xc2\x00"
_SCAN_HEADER = re.compile(rb"\xff\xda\x00.([\x01-\x04])", re.DOTALL)
_COEFFICIENT_COUNT = 64
_FILLER_SIZE = 64
# Each filler is a byte value around four restart markers, so the decoder uses one after any restart interval.
_FILLERS = [
    b"".join(byte * _FILLER_SIZE + bytes([0xFF, marker]) for marker in markers) + byte * _FILLER_SIZE
    for byte, markers in ((b"\x00", range(0xD0, 0xD4)), (b"\xa5", range(0xD4, 0xD8)))
]


def terminate_jpeg(data: bytes) -> list[bytes]:
    """Return two copies of `data` with different filler and an end marker.

    A decoder substitutes missing data silently, so the copies decode to equal pixels only if no scan is incomplete.
    """
    data = data.removesuffix(_END_MARKER[:1])
    return [data + filler + _END_MARKER for filler in _FILLERS]


def has_all_scans(data: bytes, component_count: int) -> bool:
    """Return whether a progressive JPEG has a scan for the lowest bit of every coefficient."""
    coefficient_count = 0
    for match in _SCAN_HEADER.finditer(data, data.rfind(_PROGRESSIVE_FRAME_MARKER)):
        scan_component_count = ord(match[1])
        offset = match.end() + 2 * scan_component_count
        first_index, last_index, bit_positions = data[offset : offset + 3].ljust(3, b"\xff")
        if not bit_positions & 0x0F:
            coefficient_count += scan_component_count * (last_index - first_index + 1)
    return coefficient_count >= component_count * _COEFFICIENT_COUNT
