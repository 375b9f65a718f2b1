"""Word lists on disk, for lexicons and for text synthesis."""

import re
from pathlib import Path

from recognition.charset import normalize_text

# A quoted cell, or text up to a tab, or to a comma or semicolon that is neither inside a number nor before a space.
_CELL = re.compile(r'\s*"((?:[^"]|"")+)"\s*(?=[\t,;]|$)|((?:[^\t,;]|(?<=\d),(?=\d)|[,;](?= +\S))+)')
_LIST_SEPARATOR = re.compile("[,;] +")
_MIN_LIST_LENGTH = 3


def read_words(path: Path) -> list[str]:
    """Return the entries of a file: one to a line, or separated by commas, semicolons or tabs.

    "Smith, John" and "1,000" are one entry each, unless the file is a single line with several such commas.
    """
    try:
        rows = list(filter(str.strip, path.read_text(encoding="utf-8-sig").splitlines()))
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8, one word to a line") from error
    if len(rows) == 1 and '"' not in rows[0] and len(parts := _LIST_SEPARATOR.split(rows[0])) >= _MIN_LIST_LENGTH:
        rows = parts
    cells = (quoted.replace('""', '"') or plain for row in rows for quoted, plain in _CELL.findall(row))
    return list(filter(None, map(normalize_text, cells)))
