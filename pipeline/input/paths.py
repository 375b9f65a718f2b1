"""Expands the paths on a command line to the list of files to read."""

import codecs
import glob
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

STDIN = "-"
OUTPUT_MARKER = ".pipeline-output"
"""A file that marks a directory of artifacts, so that later searches do not take them for inputs."""

DOCUMENT_SUFFIXES = (".pdf", ".tif", ".tiff")
INPUT_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".mpo", ".png", ".apng", ".webp", ".avif", ".heic", ".heif", ".hif"),
    *(".bmp", ".gif", ".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx", ".ppm", ".pgm", ".pbm", ".pnm"),
    *DOCUMENT_SUFFIXES,
)
_HIDDEN_PREFIXES = (".", "__MACOSX", "@eaDir")


class DirectorySearch:
    """Finds the files that have one of `suffixes`, and counts the other files by suffix in `skipped_counts`."""

    def __init__(self, suffixes: tuple[str, ...] = INPUT_SUFFIXES) -> None:
        self._suffixes = suffixes
        self.skipped_counts: Counter[str] = Counter()

    def expand_paths(self, paths: Iterable[str]) -> list[str]:
        """Replace each directory with the inputs below it. One that has none or is unreadable stays in the list."""
        expanded: list[str] = []
        for path in paths:
            matches = list(self._search_directory(path, frozenset())) if is_directory(path) else []
            expanded += matches or [path]
        return expanded

    def _search_directory(self, directory: str, ancestors: frozenset[Path]) -> Iterator[str]:
        resolved = Path(directory).resolve()
        if resolved in ancestors:  # A symbolic link cycle.
            return
        try:
            entries = sorted(os.scandir(directory), key=lambda entry: _get_natural_sort_key(entry.name))
        except OSError:
            yield directory
            return
        if ancestors and any(entry.name == OUTPUT_MARKER for entry in entries):
            return
        for entry in entries:
            if entry.name.startswith(_HIDDEN_PREFIXES):
                continue
            if is_directory(entry.path):
                yield from self._search_directory(entry.path, ancestors | {resolved})
            elif entry.name.lower().endswith(self._suffixes):
                yield entry.path
            else:
                self.skipped_counts[PurePath(entry.name).suffix.lower()] += 1


def read_path_list(path: str) -> list[str]:
    """Return the paths in a UTF-8 file that has one on each line."""
    data = sys.stdin.buffer.read() if path == STDIN else Path(path).read_bytes()
    if b"\0" in data:
        raise ValueError(f"{path} is not a list of paths in UTF-8, one to a line")
    lines = map(os.fsdecode, data.removeprefix(codecs.BOM_UTF8).splitlines())
    # Editors leave spaces around a path, and "Copy as path" adds quotes. An existing file's exact name has priority.
    paths = (line if os.path.lexists(line) else line.strip().strip('"') for line in lines)
    return ["./-" if path == STDIN else path for path in paths if path]


def expand_wildcards(paths: Iterable[str]) -> list[str]:
    """Expand `*`, `?` and `**`, which Windows shells leave to the program. A pattern without matches is kept."""
    expanded: list[str] = []
    for path in paths:
        is_pattern = re.search("[*?]", path) and not os.path.lexists(path)
        # Brackets are ordinary characters in Windows file names.
        matches = glob.glob(path.replace("[", "[[]"), recursive=True) if is_pattern else []  # noqa: PTH207
        expanded += sorted(matches, key=_get_natural_sort_key) or [path]
    return expanded


def is_directory(path: str) -> bool:
    # Path("") is a directory, and Path raises on long names.
    return path != STDIN and os.path.isdir(path)  # noqa: PTH112


def _get_natural_sort_key(name: str) -> tuple[list[str | int], str]:
    """Sort img_2 before img_10, in every locale."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split("([0-9]+)", name))], name
