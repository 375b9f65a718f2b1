"""Finds the complete rows of an interrupted JSON or CSV output."""

import csv
import json
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pipeline.escaping import escape_unprintable
from pipeline.output.formats.csv import get_columns, is_known_header
from pipeline.result import Failure, Reading, VideoResult, parse_row

RESUMABLE_FORMATS = ("json", "csv")

_JSON_ROW_PREFIX = b'{"image": '


class _CompletedRow(NamedTuple):
    image: str | None
    page: int | None
    has_error: bool


@dataclass
class ResumeState:
    """What an output file already holds."""

    length: int = 0
    """The byte count up to the end of the last complete row."""
    needs_newline: bool = False
    failure_count: int = 0
    columns: tuple[str, ...] | None = None
    """A CSV file's header."""
    row_counts: Counter[tuple[str, int | None]] = field(default_factory=Counter)

    def consume_row(self, image: str, page: int | None) -> bool:
        """Return whether the file has a row for this page. A row matches once, so a repeated input is read again."""
        if not self.row_counts or not self.row_counts[key := (_normalize_path(image), page)]:
            return False
        self.row_counts[key] -= 1
        return True


def read_resume_state(file: BinaryIO, path: Path, format: str, task: str, inputs: Iterable[str]) -> ResumeState:
    """Read `file` without changing it. Raise `ValueError` unless `task` could have written it."""
    state = ResumeState()
    scanner = _CsvScanner(task) if format == "csv" else _JsonScanner(task)
    for line_number, line in enumerate(file, 1):
        is_terminated = line.endswith(b"\n")
        try:
            row = scanner.scan_line(line.decode("utf-8-sig"))
        except (ValueError, csv.Error) as error:
            if not is_terminated and scanner.is_line_prefix(line):
                break
            raise ValueError(f"cannot resume {path}, line {line_number}: {error}") from error
        # An unterminated last row may be incomplete, so it is read again if it can be. Otherwise it is kept.
        if not is_terminated and (not row or _normalize_path(row.image) in map(_normalize_path, inputs)):
            break
        if row:
            state.row_counts[_normalize_path(row.image), row.page] += 1
            state.failure_count += row.has_error
        if scanner.is_between_rows:
            state.length = file.tell()
            state.needs_newline = not is_terminated
            state.columns = scanner.columns
    return state


class _JsonScanner:
    is_between_rows = True
    columns = None

    def __init__(self, task: str) -> None:
        self._task = task

    def is_line_prefix(self, line: bytes) -> bool:
        return _JSON_ROW_PREFIX.startswith(line[: len(_JSON_ROW_PREFIX)]) and not _is_json(line)

    def scan_line(self, line: str) -> _CompletedRow | None:
        if not line.strip():
            return None
        row = parse_row(line)
        if isinstance(row, Failure):
            return _CompletedRow(row.image, row.page, True)
        if isinstance(row, Reading):
            is_same_task = self._task == "read"
        else:
            items = row.tracks if isinstance(row, VideoResult) else row.lines
            is_same_task = self._task != "read" and (not items or (items[0].text is None) == (self._task == "detect"))
        if not is_same_task:
            raise ValueError(f"it was not written by `{self._task}`")
        return _CompletedRow(row.image, row.page, isinstance(row, VideoResult) and bool(row.error))


class _CsvScanner:
    def __init__(self, task: str) -> None:
        self._task = task
        self.columns: tuple[str, ...] | None = None
        self._record_count = 0  # of the current, incomplete row

    @property
    def is_between_rows(self) -> bool:
        return self.columns is not None and not self._record_count

    def is_line_prefix(self, line: bytes) -> bool:
        return self.columns is not None or ",".join(get_columns(self._task)).encode().startswith(line)

    def scan_line(self, line: str) -> _CompletedRow | None:
        cells = next(csv.reader([line]), [])
        if not any(cell.strip() for cell in cells):
            return None
        if self.columns is None:
            if not is_known_header(self._task, cells):
                raise ValueError(f"expected the header that `{self._task}` writes, {','.join(get_columns(self._task))}")
            self.columns = tuple(cells)
            return None
        if len(cells) != len(self.columns):
            raise ValueError(f"expected {len(self.columns)} cells, found {len(cells)}")
        record = dict(zip(self.columns, cells, strict=True))
        page, word_number, word_count = (_parse_integer(record, column) for column in ("page", "word", "words"))
        if word_number != (self._record_count + 1 if word_count or self._record_count else 0):
            raise ValueError(f"expected word {self._record_count + 1} of an image; rows were removed or sorted")
        self._record_count = word_number if word_number < word_count else 0
        if self._record_count:
            return None
        return _CompletedRow(record["image"].removeprefix("'"), page or None, bool(record["error"]))


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _parse_integer(record: dict[str, str], column: str) -> int:
    text = record.get(column, "").strip() or "0"
    if not text.isdecimal():
        raise ValueError(f"`{column}` must be a whole number, not {text!r}")
    return int(text)


def _normalize_path(image: str | None) -> str:
    """Return the same string for `a.jpg`, `./a.jpg` and the absolute path, as JSON or CSV spells them."""
    path = os.path.abspath(image or "")  # noqa: PTH100 (links are distinct inputs)
    return unicodedata.normalize("NFC", escape_unprintable(path))
