"""The orientation of a HEIC file, which libheif applies on decoding but does not report."""

import re

_ROTATION_BOX = re.compile(rb"\0\0\0\x09irot([\0-\3])")
_MIRROR_BOX = re.compile(rb"\0\0\0\x09imir([\0\1])")
# By counterclockwise quarter turns, then by mirror axis: none, top to bottom, left to right.
_EXIF_ORIENTATIONS = ((None, 4, 2), (8, 5, 7), (3, 2, 4), (6, 7, 5))


def find_heif_orientation(data: bytes) -> int | None:
    """Return the EXIF equivalent of the container's rotation and mirroring. HEIF's EXIF tag is only informative."""
    rotation = _ROTATION_BOX.search(data)
    mirror = _MIRROR_BOX.search(data)
    return _EXIF_ORIENTATIONS[ord(rotation[1]) if rotation else 0][1 + ord(mirror[1]) if mirror else 0]
