"""Parsers for annotation rows: coordinates, followed by a transcription."""

import re
from functools import cache

import numpy as np

from evaluation.datasets.sample import Item, create_rectangle
from evaluation.datasets.text_files import unquote_field

NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?"
SEPARATOR = r"(?:\s*[,;]\s*|\s+)"
DONT_CARE = "###"


@cache
def compile_row_pattern(number_count: int) -> re.Pattern[str]:
    """Return a pattern for `number_count` numbers, all quoted or none, followed by any text."""
    numbers = rf"\1{SEPARATOR}\1".join([f"({NUMBER})"] * number_count)
    return re.compile(rf'("?){numbers}\1(?:{SEPARATOR}(.*))?')


def split_row(row: str, number_count: int) -> tuple[list[float], str]:
    """Return the `number_count` leading numbers of `row`, and the remainder."""
    match = compile_row_pattern(number_count).fullmatch(row)
    if not match:
        raise ValueError(f"expected {number_count} numbers")
    _, *numbers, remainder = match.groups("")
    return [float(number) for number in numbers], remainder


def parse_box_row(row: str) -> Item:
    """ICDAR 2013: `left, top, right, bottom, "text"`."""
    (left, top, right, bottom), remainder = split_row(row, 4)
    if right < left or bottom < top:
        raise ValueError("expected left, top, right, bottom, but right < left or bottom < top")
    return _create_item(create_rectangle(left, top, right, bottom), remainder)


def parse_quad_row(row: str) -> Item:
    """ICDAR 2015: `x1,y1,...,x4,y4,text`."""
    numbers, remainder = split_row(row, 8)
    return _create_item(np.reshape(numbers, (4, 2)), remainder)


def parse_script_row(row: str) -> Item:
    """MLT: `x1,y1,...,x4,y4,script,text`."""
    numbers, remainder = split_row(row, 8)
    match = re.fullmatch(f'"?([A-Za-z]+)"?{SEPARATOR}(.*)', remainder)
    if not match:
        raise ValueError("expected a script and a text after the 8 numbers")
    return _create_item(np.reshape(numbers, (4, 2)), match[2], None if match[1] == "None" else match[1])


def parse_polygon_row(row: str) -> Item:
    """`x1,y1,...,xn,yn,text`. An unpaired number after the points is the text."""
    fields = re.split(SEPARATOR, row)
    # A leading zero marks the tail of a text such as 1,000,000.
    is_coordinate = [bool(re.fullmatch(rf'"?(?!0\d){NUMBER}"?', field)) for field in fields]
    coordinate_count = [*is_coordinate, False].index(False) // 2 * 2
    min_coordinate_count = 2 if row.endswith(DONT_CARE) else 6  # some don't-care regions are a single point
    numbers, remainder = split_row(row, max(coordinate_count, min_coordinate_count))
    return _create_item(np.reshape(numbers, (-1, 2)), remainder)


def parse_rotated_row(row: str) -> Item:
    """MSRA-TD500: `index difficult x y width height angle`, a box rotated about its center."""
    (_, difficult, x, y, width, height, angle), remainder = split_row(row, 7)
    if remainder.strip(",; \t") or difficult not in (0, 1) or min(width, height) < 0:
        raise ValueError("expected index, difficult (0 or 1), x, y, width, height and angle")
    center = np.array([x + width / 2, y + height / 2])
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return Item((create_rectangle(x, y, x + width, y + height) - center) @ rotation + center, ignore=bool(difficult))


def _create_item(polygon: np.ndarray, field: str, script: str | None = None) -> Item:
    text = unquote_field(field)
    return Item(polygon, None if text in ("", DONT_CARE) else text, text == DONT_CARE, script)
