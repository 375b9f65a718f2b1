"""Output formats. Each module's `open_writer` is a context manager that yields a function to write one row."""

import unicodedata
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from pipeline.result import Row

SUFFIXES = {
    ".txt": "text",
    ".json": "json",
    ".jsonl": "json",
    ".csv": "csv",
    ".hocr": "hocr",
    ".html": "hocr",
    ".zip": "icdar",
    ".srt": "srt",
    ".pdf": "pdf",
}

VIDEO_FORMATS = ("text", "json", "csv", "srt")
"""The formats that can hold a `VideoResult`."""

_TASK_FORMATS = {
    "run": ("text", "json", "csv", "hocr", "icdar", "srt", "pdf"),
    "detect": ("text", "json", "csv", "hocr", "icdar"),
    "read": ("text", "json", "csv"),
}

Write = Callable[[Row, str], None]
"""Takes a row and its input's name for derived files. Raises ValueError if the format cannot hold that row."""


@dataclass(frozen=True)
class Sink:
    """The output file, and what a format needs to know about its rows."""

    file: BinaryIO
    task: str = "run"
    batch: bool = False
    appending: bool = False
    columns: tuple[str, ...] | None = None
    """The header of the CSV file that is being appended to, which an earlier release may have written."""
    get_source: Callable[[Row], str | bytes] | None = None
    """Returns the path or content of a row's input, for the format that embeds it: pdf."""

    def write_text(self, text: str) -> None:
        self.file.write(text.encode())
        self.file.flush()


def get_formats(task: str) -> tuple[str, ...]:
    return _TASK_FORMATS[task]


def select_format(task: str, format: str | None, output: Path | None) -> str:
    """Return `format` if it is given, else the format of `output`'s suffix."""
    selected = format or (SUFFIXES.get(output.suffix.lower()) if output else "text")
    if selected is None or selected not in get_formats(task):
        suffixes = ", ".join(suffix for suffix, name in SUFFIXES.items() if name in get_formats(task))
        raise ValueError(f"cannot tell the format of {output}: end it in one of {suffixes}, or add --format")
    return selected


def check_inputs(format: str, inputs: Sequence[str]) -> None:
    """Raise ValueError if one file of `format` cannot hold the results of all `inputs`."""
    if format == "srt" and len(inputs) > 1:
        raise ValueError(f"a subtitle file holds one video, and there are {len(inputs)} inputs")
    if format == "icdar":
        paths_by_stem: dict[str, str] = {}
        for path in inputs:
            stem = unicodedata.normalize("NFC", Path(path).stem).casefold()
            if stem in paths_by_stem:
                raise ValueError(
                    f"--format icdar names each entry res_STEM.txt, and {paths_by_stem[stem]} and {path} have the "
                    "same stem; rename one, or write them to separate files"
                )
            paths_by_stem[stem] = path


def open_writer(format: str, sink: Sink) -> AbstractContextManager[Write]:
    return import_module(f"{__name__}.{format}").open_writer(sink)
