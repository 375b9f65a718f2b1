"""Label lists for cropped words."""

import re
from pathlib import Path

from evaluation.datasets.discovery import IMAGE_SUFFIXES
from evaluation.datasets.sample import DatasetError, normalize_text
from evaluation.datasets.text_files import NumberedRows, read_rows, split_cells, unquote_field

TEXT_HEADINGS = ("text", "label", "word", "words", "transcription", "truth", "gt")

_SUFFIX = rf"\.(?:{'|'.join(suffix[1:] for suffix in IMAGE_SUFFIXES)})"
_IMAGE_NAME = re.compile(rf"{_SUFFIX}\b", re.IGNORECASE)
_PAIR = re.compile(rf'(?:"(.+?{_SUFFIX})\s*"|([^,;\t]+?{_SUFFIX}))(?: *([,;\t]) *| +|$)(.*)', re.IGNORECASE)
_NUMBERED_NAME = re.compile(r"[^\s,;]*\d[^\s,;]*[,;\t]\s*[^\s,;]")
_QUOTED_FIELD = re.compile(r'"(\\.|[^"])*"')


def read_labels(path: Path) -> list[tuple[Path, str]]:
    """Return each crop's path and NFC text, from ICDAR, CSV, TSV or semicolon rows. Paths are relative to `path`."""
    return [(path.parent / name, text) for name, text in read_label_rows(path)]


def read_label_rows(path: Path) -> list[tuple[str, str]]:
    """Return each row's image name and NFC text. Rows above the first image name are a title or a header."""
    rows = read_rows(path)
    is_data_row = (_IMAGE_NAME.search(row) or _NUMBERED_NAME.match(row) for _, row in rows)
    start = next((index for index, match in enumerate(is_data_row) if match), None)
    if start is None:
        raise DatasetError(path, 'no row names an image, as in: word_1.png, "Text"')
    header = rows[start - 1][1] if start else ""
    labels = _parse_table(path, header, rows[start:]) or _parse_pairs(path, rows[start:])
    return [(name.replace("\\", "/"), normalize_text(text)) for name, text in labels]


def _parse_pairs(path: Path, rows: NumberedRows) -> list[tuple[str, str]]:
    """Parse rows of a name and a text, which need not be quoted even if it contains the delimiter."""
    pairs = []
    has_extra_column = len(rows) > 2
    for line_number, row in rows:
        if not (match := _PAIR.fullmatch(row.strip())):
            raise DatasetError(path, f"expected an image's file name, then its text: {row[:80]!r}", line_number)
        quoted_name, name, delimiter, text = match.groups()
        pairs.append((quoted_name or name, unquote_field(text)))
        has_extra_column &= bool(delimiter) and delimiter in _QUOTED_FIELD.sub("", text).rstrip(delimiter)
    if has_extra_column:
        raise DatasetError(path, 'more than two columns; add a header that names one of them "text"', rows[0][0])
    return pairs


def _parse_table(path: Path, header: str, rows: NumberedRows) -> list[tuple[str, str]]:
    """Parse a table whose `header` names the text column. Return [] if it does not, or if the rows are pairs."""
    delimiter = max(",;\t", key=header.count)

    def get_cells(row: str) -> list[str]:
        return [cell.strip() for cell in split_cells(row, delimiter, skip_spaces=True)]

    headings = get_cells(header.lower())
    text_index = next((headings.index(heading) for heading in TEXT_HEADINGS if heading in headings), None)
    if text_index is None or len(headings) < 2 or (text_index, len(headings)) == (1, 2):
        return []
    pairs = []
    for line_number, row in rows:
        cells = get_cells(row)
        names = [cell for index, cell in enumerate(cells) if index != text_index and _IMAGE_NAME.search(cell)]
        if not names or len(cells) > len(headings):
            reason = f"expected {len(headings)} columns, one an image's file name: {row[:80]!r}"
            raise DatasetError(path, reason, line_number)
        pairs.append((names[0], cells[text_index] if text_index < len(cells) else ""))
    return pairs
