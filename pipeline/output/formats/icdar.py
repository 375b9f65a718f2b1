"""The Robust Reading Competition's submission: a zip of res_<stem>.txt, with a word's corners and text on each line.

Corners are in the stored image, before any EXIF rotation, as the competition's ground truth is.
"""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.escaping import escape_unprintable
from pipeline.output.formats import Sink, Write
from pipeline.output.formats.frames import map_to_stored_quad
from pipeline.result import Result, Row, format_quad

_FILE_MODE = 0o644


@contextmanager
def open_writer(sink: Sink) -> Iterator[Write]:
    def write_row(row: Row, name: str) -> None:
        entry = zipfile.ZipInfo(f"res_{escape_unprintable(name)}.txt")  # Undated, so equal results give equal files.
        entry.external_attr = _FILE_MODE << 16
        archive.writestr(entry, "".join(_format_words(row)) if isinstance(row, Result) else "", zipfile.ZIP_DEFLATED)

    with zipfile.ZipFile(sink.file, "w") as archive:
        yield write_row


def _format_words(result: Result) -> Iterator[str]:
    for word in result.words:
        transcription = "" if word.text is None else f",{escape_unprintable(word.text)}"
        yield f"{format_quad(map_to_stored_quad(word.quad, result))}{transcription}\r\n"
