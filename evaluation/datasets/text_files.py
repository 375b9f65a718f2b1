"""Reads the rows of a text file, reversing the quoting and padding that a spreadsheet adds on saving."""

import csv
import re
from collections.abc import Callable, Iterable
from functools import partial
from importlib.resources.abc import Traversable
from typing import TypeVar

from evaluation.datasets.sample import DatasetError

T = TypeVar("T")
NumberedRows = list[tuple[int, str]]

MIN_AMBIGUOUS_ROW_COUNT = 5
"""From this many rows, a comma at the end of every row is more probably an empty column than punctuation."""

_SINGLE_CELL = re.compile(r'"((?:[^"]|"")*)"[,;\t]*')
# ICDAR's `, "text"` has a space before the quote, so a spreadsheet treats the quotes as content and doubles them.
_REQUOTED_CELL = re.compile(r'([,;\t])" +""')
_PADDED_DONT_CARE = re.compile(r",###,+$")
_PADDED_QUOTE_OR_HEADER = re.compile(r'[, ]".*",+$|^[^\d.]*$')


def read_text(path: Traversable) -> str:
    """Return the text of a UTF-8 file, in a directory or a zip."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise DatasetError(path, "not UTF-8 text; save it as UTF-8", line_number) from None


def read_lines(path: Traversable) -> NumberedRows:
    """Return the lines that hold more than delimiters, with their line numbers."""
    lines = enumerate(read_text(path).split("\n"), 1)
    return [(line_number, line.strip(" ")) for line_number, line in lines if line.strip(" \t,;")]


def read_rows(path: Traversable) -> NumberedRows:
    """Return the numbered rows of a delimited file, as they were before a spreadsheet saved it."""
    rows = read_lines(path)
    if requoted := next(filter(None, (_REQUOTED_CELL.search(row) for _, row in rows)), None):
        restored_rows = parse_rows(path, partial(_restore_icdar_row, delimiter=requoted[1]), rows)
        return [(line_number, row) for (line_number, _), row in zip(rows, restored_rows, strict=True)]
    return _strip_empty_columns(path, [(line_number, _unwrap_single_cell(row)) for line_number, row in rows])


def parse_rows(
    path: Traversable, parse_row: Callable[[str], T], rows: Iterable[tuple[int, str]] | None = None
) -> tuple[T, ...]:
    """Apply `parse_row` to `rows` (default: those of `path`), adding the file and line to any ValueError."""
    values = []
    for line_number, row in read_rows(path) if rows is None else rows:
        try:
            values.append(parse_row(row.strip()))
        except ValueError as error:
            raise DatasetError(path, f"{error}: {row[:80]!r}", line_number) from None
    return tuple(values)


def split_cells(row: str, delimiter: str, *, skip_spaces: bool = False) -> list[str]:
    """Return the cells of a CSV row, without the empty ones at its end."""
    return next(csv.reader([row.rstrip(delimiter)], delimiter=delimiter, skipinitialspace=skip_spaces), [])


def unquote_field(field: str) -> str:
    """Remove enclosing quotes, and ICDAR's backslash escapes or CSV's doubled quotes inside them."""
    if len(field) > 1 and field[0] == field[-1] == '"':
        return re.sub(r'\\(["\\])|"(")', lambda match: match[1] or match[2], field[1:-1])
    return field


def _restore_icdar_row(row: str, delimiter: str) -> str:
    """Rejoin a row that a spreadsheet split at every comma, including those inside the quoted text."""
    restored_row = ",".join(split_cells(row, delimiter)).rstrip()
    if ', "' in restored_row and not restored_row.endswith('"'):
        raise ValueError("the spreadsheet dropped the text's closing quote; retype the text")
    return restored_row


def _unwrap_single_cell(row: str) -> str:
    """Unquote a row that a spreadsheet imported without splitting it into columns."""
    match = _SINGLE_CELL.fullmatch(row)
    return match[1].replace('""', '"') if match else row


def _strip_empty_columns(path: Traversable, rows: NumberedRows) -> NumberedRows:
    """Remove trailing delimiters that are padding. An unquoted transcription may itself end in a comma."""
    match = re.search("[,;\t]", rows[-1][1]) if rows else None
    if match is None:
        return rows
    delimiter = match[0]
    stripped_rows = [(line_number, row.rstrip(delimiter)) for line_number, row in rows]
    if delimiter == "," and any(_PADDED_DONT_CARE.search(row) for _, row in rows):
        return stripped_rows
    if not all(row.endswith(delimiter) for _, row in rows):
        return rows
    if delimiter != "," or any(_PADDED_QUOTE_OR_HEADER.search(row) for _, row in rows):
        return stripped_rows
    if len(rows) >= MIN_AMBIGUOUS_ROW_COUNT and any(re.search(r"[^\d\s.,-],+$", row) for _, row in rows):
        reason = 'every row ends in a comma; delete the empty last column, or quote the text, as in "Hello,"'
        raise DatasetError(path, reason, rows[0][0])
    return rows
