"""A batch's configuration, its jobs and their results."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from PIL import Image

from pipeline.input.document import open_document
from pipeline.input.header import ImageError, get_source_name, open_file
from pipeline.input.page import Page
from pipeline.input.video import DEFAULT_FPS, is_video
from pipeline.result import Failure, Row

if TYPE_CHECKING:
    from pipeline.input.images import Source

READER = "pipeline.reader:Reader"
"""Given by name, so that only the processes that run jobs import it."""

TASKS = ("run", "detect", "read")
MAX_ATTEMPTS = 3
"""A page that kills this many workers becomes an error row."""
CRASH_MESSAGE = "it keeps killing its worker (out of memory, or a crash in a decoder)"

_MAX_JOB_PAGES = 8
_MAX_JOB_PIXELS = 32_000_000
_MIN_REMAINING_JOBS = 32  # Jobs shrink toward the end of a document, so that all workers finish together.


@dataclass(frozen=True)
class JobConfig:
    """What to do with every job of a batch."""

    task: str = "run"
    options: dict[str, Any] = field(default_factory=dict)
    """The keyword arguments of `Reader`."""
    mask: bool = False
    crops: bool = False
    """`mask` and `crops` keep those arrays on the row."""
    artifact_kinds: tuple[str, ...] = ()
    fps: float = DEFAULT_FPS
    match: str | None = None
    """The regular expression that selects the words to redact."""
    reader: str = field(default_factory=lambda: READER)

    def __post_init__(self) -> None:
        if self.task not in TASKS:
            raise ValueError(f"task must be run, detect or read, not {self.task!r}")
        if not 0 < self.fps < math.inf:
            raise ValueError(f"fps must be a positive number, not {self.fps}")


@dataclass(frozen=True)
class JobResult:
    """The outcome of one page or video."""

    row: Row
    artifacts: dict[str, dict[str, bytes]] = field(default_factory=dict)
    """Encoded files by artifact kind, then by the suffix that follows the input's name."""
    is_internal_error: bool = False
    """Whether `row` is a `Failure` caused by a crash or a bug, not by bad input."""


@dataclass(frozen=True)
class Job:
    """A page range of one input, or one video. It gives one `JobResult` for each of `pages`."""

    source: Source = field(repr=False)
    name: str | None = None
    pages: tuple[Page, ...] = (Page(),)
    input_page_count: int = 1
    kind: Literal["image", "pdf", "video"] = "image"
    error: str | None = None
    """Why the input is already known to be unreadable."""
    task: str | None = None
    """Overrides `JobConfig.task`."""
    call_options: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments for the reader's method."""

    @property
    def pixel_count(self) -> int:
        """The size of the largest page: pages are decoded one at a time."""
        return max(page.pixel_count for page in self.pages)

    def split_pages(self) -> list[Job]:
        return [replace(self, pages=(page,)) for page in self.pages]

    def create_failures(self, reason: str, is_internal_error: bool = False) -> list[JobResult]:
        return [JobResult(Failure(reason, self.name, page.number), {}, is_internal_error) for page in self.pages]

    def create_crash_failures(self) -> list[JobResult]:
        return self.create_failures(CRASH_MESSAGE, is_internal_error=True)


def create_jobs(source: Source, name: str | None = None, *, first_page_only: bool = False) -> Iterator[Job]:
    """Yield the jobs that cover the pages of `source`, in order. An unreadable source gives one job with an `error`."""
    name = name or get_source_name(source)
    try:
        if isinstance(source, Image.Image) or hasattr(source, "shape") or hasattr(source, "pixels"):
            from pipeline.input.images import load

            photo = load(source)  # A pickled PIL image would lose part of its metadata.
            yield Job(photo, name or photo.name, (Page(photo.page, photo.pixels.size // 3),))
            return
        if is_stream(source):
            with open_file(source) as file:
                source = file.read()
        elif isinstance(source, bytearray | memoryview):
            source = bytes(source)
        if is_video(source):
            yield Job(source, name, kind="video")
            return
        with open_document(source) as document:
            pages = document.list_pages()
    except ImageError as error:
        yield Job(b"", name, error=error.reason)
        return
    for page_range in _split_ranges(pages[:1] if first_page_only else pages):
        yield Job(source, name, page_range, len(pages), "pdf" if document.pdf else "image")


def is_stream(source: object) -> bool:
    """Return whether only this process can read `source`, and only once: an open file, a pipe or /dev/fd/N."""
    if not isinstance(source, str | os.PathLike):
        return hasattr(source, "read")
    try:
        return os.fspath(source).startswith(("/dev/stdin", "/dev/fd/", "/proc/self/")) or Path(source).is_fifo()
    except OSError:  # Opening the path reports the cause.
        return False


def _split_ranges(pages: Sequence[Page]) -> Iterator[tuple[Page, ...]]:
    start = 0
    while start < len(pages):
        max_pixel_count = max(page.pixel_count for page in pages[start : start + _MAX_JOB_PAGES])
        limits = (
            _MAX_JOB_PAGES,
            (len(pages) - start) // _MIN_REMAINING_JOBS,
            _MAX_JOB_PIXELS // (max_pixel_count or 1),
        )
        end = start + max(1, min(limits))
        yield tuple(pages[start:end])
        start = end
