"""hOCR 1.2: one XHTML document, with a page for each image that was read."""

import itertools
import math
import os
import string
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from urllib.parse import quote

from pipeline import __version__
from pipeline.escaping import escape_unprintable
from pipeline.output.formats import Sink, Write
from pipeline.result import Block, Line, Point, Result, Row
from recognition.bidi import is_right_to_left

_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
<title>Recognized text</title>
<meta http-equiv="Content-Type" content="text/html; charset=utf-8"/>
<meta name="ocr-system" content="scene-text-reader {version}"/>
<meta name="ocr-capabilities" content="{capabilities}"/>
</head>
<body>
"""
_CAPABILITIES = "ocr_page ocr_carea ocr_par ocr_line ocrx_word ocrp_poly ocrp_wconf ocrp_lang ocrp_dir"
# Parsers split a title at every semicolon and quote, and treat a backslash as an escape.
_SAFE_PATH_CHARACTERS = "".join(character for character in f"{string.punctuation} " if character not in '";\\%')
_UNSPECIFIC_SCRIPTS = (None, "Zyyy", "Zzzz")


@contextmanager
def open_writer(sink: Sink) -> Iterator[Write]:
    page_numbers = itertools.count(1)

    def write_row(row: Row, _name: str) -> None:
        if isinstance(row, Result):
            sink.write_text(_format_page(row, next(page_numbers), sink.batch))

    sink.write_text(_HEAD.format(version=__version__, capabilities=_CAPABILITIES))
    try:
        yield write_row
    finally:
        sink.write_text("</body>\n</html>\n")


def _format_page(result: Result, page_number: int, is_batch: bool) -> str:
    path = quote(os.fsencode((result.image or "").replace(os.sep, "/")), _SAFE_PATH_CHARACTERS)
    properties = [f'image "{path}"'] if path else []
    properties.append(f"bbox 0 0 {result.width} {result.height}")
    if result.page:  # Only the pages of a single document have a physical order.
        properties.append(f'x_source "{path}" "{result.page}"' if is_batch else f"ppageno {result.page - 1}")
    line_numbers = itertools.count(1)
    blocks = "".join(
        _format_block(block, result, page_number, block_number, line_numbers)
        for block_number, block in enumerate(result.blocks, 1)
    )
    return f'<div class="ocr_page" id="page_{page_number}" title="{escape("; ".join(properties))}">\n{blocks}</div>\n'


def _format_block(
    block: Block, result: Result, page_number: int, block_number: int, line_numbers: Iterator[int]
) -> str:
    rows = (
        "\t".join(_format_line(line, result, f"{page_number}_{next(line_numbers)}") for line in row)
        for row in block.rows
    )
    body = "<br/>\n".join(rows)
    key = f"{page_number}_{block_number}"
    box = _format_box([point for line in block.lines for point in line.quad], result)
    return (
        f'<div class="ocr_carea" id="block_{key}" title="{box}">'
        f'<p class="ocr_par" id="par_{key}" title="{box}"{_format_direction(block.text)}>\n{body}\n</p></div>\n'
    )


def _format_line(line: Line, result: Result, key: str) -> str:
    words = " ".join(
        f'<span class="ocrx_word" id="word_{key}_{word_number}" title="{_format_box(word.quad, result)}; '
        f'x_wconf {round(100 * word.confidence)}">{escape(escape_unprintable(word.text or ""))}</span>'
        for word_number, word in enumerate(line.words, 1)
    )
    properties = [_format_box(line.quad, result)]
    points = _clip_points(line.quad, result)
    if any(len(set(coordinates)) > 2 for coordinates in zip(*points, strict=True)):
        properties.append("poly " + " ".join(f"{x} {y}" for x, y in points))
    (x1, y1), (x2, y2) = line.quad[:2]
    properties.append(f"textangle {round(math.degrees(math.atan2(y1 - y2, x2 - x1))) % 360}")
    language = "" if line.script in _UNSPECIFIC_SCRIPTS else f' lang="und-{escape(line.script or "")}"'
    attributes = f'title="{"; ".join(properties)}"{language}{_format_direction(line.text or "")}'
    return f'<span class="ocr_line" id="line_{key}" {attributes}>{words}</span>'


def _format_direction(text: str) -> str:
    return f' dir="{"rtl" if is_right_to_left(text) else "ltr"}"'


def _clip_points(points: Sequence[Point], result: Result) -> list[Point]:
    return [(min(max(x, 0), result.width), min(max(y, 0), result.height)) for x, y in points]


def _format_box(points: Sequence[Point], result: Result) -> str:
    xs, ys = zip(*_clip_points(points, result), strict=True)
    return f"bbox {min(xs)} {min(ys)} {max(xs)} {max(ys)}"
