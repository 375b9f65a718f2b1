"""Maps coordinates from the upright image back to the image as it is stored."""

from typing import Any

from ocrbase.exif import INVERSE_TRANSFORMS
from pipeline.result import Quad, Result


def map_to_stored_point(x: Any, y: Any, size: tuple[float, float], orientation: int | None) -> tuple[Any, Any]:
    """Return the stored position of (x, y) in an upright image of `size` (width, height).

    `x` and `y` are numbers, or arrays of one shape.
    """
    mirror_x, mirror_y, transpose = INVERSE_TRANSFORMS[orientation or 1]
    x = size[0] - x if mirror_x else x
    y = size[1] - y if mirror_y else y
    return (y, x) if transpose else (x, y)


def map_to_stored_quad(quad: Quad, result: Result) -> Quad:
    """Return `quad` in the stored image, still clockwise if the orientation mirrors it."""
    points = (map_to_stored_point(*point, (result.width, result.height), result.orientation) for point in quad)
    a, b, c, d = ((int(x), int(y)) for x, y in points)
    is_mirrored = sum(INVERSE_TRANSFORMS[result.orientation or 1]) % 2
    return (b, a, d, c) if is_mirrored else (a, b, c, d)
