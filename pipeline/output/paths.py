"""Names for the files made from each input, such that no two inputs share one."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pipeline.input.paths import STDIN

_MAX_NAME_BYTES = 230  # Leaves room for a page number and a suffix in the 255 bytes that file systems allow.


class OutputNames:
    """An input's name is its stem if that is unique, else its path below the inputs' common directory."""

    def __init__(self, inputs: Sequence[str]) -> None:
        paths = [Path(os.path.abspath("stdin" if path == STDIN else path)) for path in inputs]  # noqa: PTH100
        stem_counts = Counter(_fold_name(path.stem) for path in set(paths))
        common_depth = max(1, len(os.path.commonprefix([path.parent.parts for path in paths])))
        names = (
            path.stem if stem_counts[_fold_name(path.stem)] == 1 else "/".join(path.parts[common_depth:])
            for path in paths
        )
        self._reserved_names: set[str] = set()
        self._copy_counts: Counter[str] = Counter()
        self._names = [self._reserve_name(_shorten_name(name)) for name in names]

    def __getitem__(self, index: int) -> str:
        return self._names[index]

    def reserve_page_name(self, index: int, page: int | None) -> str:
        """Return the name of a page of input `index`. Call it once for each page."""
        return self._reserve_name(f"{self[index]}-page{page}") if page else self[index]

    def _reserve_name(self, name: str) -> str:
        unique_name = name
        while _fold_name(unique_name) in self._reserved_names:
            self._copy_counts[name] += 1
            unique_name = f"{name}~{self._copy_counts[name] + 1}"
        self._reserved_names.add(_fold_name(unique_name))
        return unique_name


def _shorten_name(name: str) -> str:
    directory, separator, base_name = name.rpartition("/")
    while len(os.fsencode(base_name)) > _MAX_NAME_BYTES:
        base_name = base_name[:-1]
    return directory + separator + (base_name if base_name.strip(".") else "image")


def _fold_name(name: str) -> str:
    """Return the same string for names that macOS or Windows treats as one file."""
    return unicodedata.normalize("NFC", name).casefold()
