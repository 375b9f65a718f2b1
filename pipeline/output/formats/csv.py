"""CSV: a record for each word or track, and one for each input that has none or failed. No record spans two lines."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pipeline.escaping import escape_unprintable
from pipeline.output.formats import Sink, Write
from pipeline.result import Quad, Result, Row, VideoResult

_CORNER_COLUMNS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")
_FORMULA_PREFIXES = ("=", "+", "-", "@", "＝", "＋", "－", "＠", "'")  # the last one is the escape character itself
_ADDED_COLUMNS = {
    "run": ("block", "row", "script", "start", "end"),
    "detect": ("block", "row", "start", "end"),
    "read": ("script",),
}


def get_columns(task: str) -> tuple[str, ...]:
    """Return the header of a new file."""
    return _get_original_columns(task) + _ADDED_COLUMNS[task]


def is_known_header(task: str, cells: Sequence[str]) -> bool:
    """Return whether this release or an earlier one writes `cells` as the header for `task`."""
    return tuple(cells) in (get_columns(task), _get_original_columns(task))


def _get_original_columns(task: str) -> tuple[str, ...]:
    """Return the header of releases 0.1 to 0.6."""
    if task == "read":
        return ("image", "page", "text", "confidence", "error")
    text = () if task == "detect" else ("text",)
    return ("image", "page", "width", "height", "line", "word", "words", *text, "confidence", *_CORNER_COLUMNS, "error")


@contextmanager
def open_writer(sink: Sink) -> Iterator[Write]:
    header = sink.columns or get_columns(sink.task)

    def write_row(row: Row, _name: str) -> None:
        text = io.StringIO()
        records = ([_escape_cell(record.get(column)) for column in header] for record in _build_records(row))
        csv.writer(text, lineterminator="\n").writerows(records)
        sink.write_text(text.getvalue())

    if not sink.appending:
        sink.write_text(",".join(header) + "\n")
    yield write_row


def _build_records(row: Row) -> list[dict[str, Any]]:
    if isinstance(row, Result):
        records = [
            {"line": line_number, "block": line.block, "row": line.row, "script": line.script}
            | {"text": word.text, "confidence": word.confidence, **_name_corners(word.quad)}
            for line_number, line in enumerate(row.lines, 1)
            for word in line.words
        ]
    elif isinstance(row, VideoResult):
        records = [
            {"line": track_number, "start": track.start, "end": track.end, "script": track.script}
            | {"text": track.text, "confidence": track.confidence, **_name_corners(track.observations[0].quad)}
            for track_number, track in enumerate(row.tracks, 1)
        ]
    else:
        return [row.to_dict()]
    shared = {"image": row.image, "page": row.page, "width": row.width, "height": row.height, "words": len(records)}
    if isinstance(row, VideoResult):
        shared["error"] = row.error
    return [shared | record | {"word": number} for number, record in enumerate(records, 1)] or [shared]


def _name_corners(quad: Quad) -> dict[str, int]:
    return dict(zip(_CORNER_COLUMNS, (value for point in quad for value in point), strict=True))


def _escape_cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = escape_unprintable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_PREFIXES) else text
