"""Functions that run in a worker, through `ProcessPool.call`, so that the server process never parses an upload.

Each takes the worker's reader first, and raises `ValueError` for bad input.
"""

import io
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pipeline.batch.jobs import Job, JobConfig, JobResult, create_jobs
from pipeline.batch.worker import JobRunner
from pipeline.input.images import load
from pipeline.output import formats
from pipeline.output.crops import CropWriter
from pipeline.output.encoding import encode_jpeg, encode_png
from pipeline.output.paths import OutputNames
from pipeline.result import Failure, Line, Result, Row, Word, parse_row
from recognition.scripts import UNKNOWN

MAX_PREVIEW_SIDE = 2400
CROP_HEIGHT = 48

_runners_by_preset: dict[str, JobRunner] = {}


def plan_jobs(
    reader: Any, path: Path, name: str, task: str, options: Mapping[str, Any], fps: float | None
) -> list[Job]:
    """Return the jobs for the file at `path`, whose rows are labeled `name`."""
    jobs = list(create_jobs(path, name))
    if jobs[0].input_page_count > 1 and options:
        # An invalid option must fail the request, not each of its pages.
        getattr(reader, task)(np.zeros((32, 32, 3), np.uint8), **options)
    if fps and jobs[0].kind == "video":
        options = {**options, "fps": fps}
    return [replace(job, task=task, call_options=options) for job in jobs]


def run_with_preset(_reader: Any, config: JobConfig, preset: str, job: Job) -> list[JobResult]:
    """Run `job` on a second reader, which is built on first use."""
    if preset not in _runners_by_preset:
        _runners_by_preset[preset] = JobRunner(replace(config, options=config.options | {"preset": preset}), threads=1)
    return _runners_by_preset[preset].run_job(job)


def render_preview(_reader: Any, path: Path, page: int) -> bytes:
    """Return the upright page that the quads refer to, as a JPEG of at most `MAX_PREVIEW_SIDE` pixels."""
    image = Image.fromarray(load(path, page=page).pixels)
    image.thumbnail((MAX_PREVIEW_SIDE, MAX_PREVIEW_SIDE))
    return encode_jpeg(image)


def parse_rows(_reader: Any, path: Path) -> list[Row]:
    """Parse the JSON Lines that a client sent back."""
    rows = [parse_row(line) for line in path.read_bytes().splitlines() if line.strip()]
    if not rows:
        raise ValueError("rows is empty")
    for row in rows:
        if not isinstance(row, Result | Failure):
            raise ValueError("rows must come from an image or a PDF, through /v1/run")
        items: Iterable[Line | Word] = (*row.lines, *row.words) if isinstance(row, Result) else ()
        texts = [row.image, *(item.text for item in items)]
        if not all(isinstance(text, str | None) for text in texts) or not isinstance(row.page, int | None):
            raise ValueError("in rows, image and text must be strings, and page an integer")
    return rows


def format_rows(_reader: Any, path: Path, rows: Sequence[Row], task: str, format: str) -> bytes:
    """Return `rows`, which were read from the file at `path`, as the command writes them in `format`."""
    names = OutputNames([rows[0].image or "image"])
    file = io.BytesIO()
    sink = formats.Sink(file, task, get_source=lambda _row: str(path))
    with formats.open_writer(format, sink) as write_row:
        for row in rows:
            write_row(row, names.reserve_page_name(0, getattr(row, "page", None)))
    return file.getvalue()


def build_training_set(_reader: Any, path: Path, rows: Sequence[Row]) -> bytes:
    """Return a zip of the directory that `--crops` writes, without the words that are empty or contain U+FFFD."""
    with tempfile.TemporaryDirectory(dir=path.parent) as temporary_directory:
        directory = Path(temporary_directory, "words")
        word_count = 0
        with closing(CropWriter(directory)) as writer:
            for row in rows:
                if isinstance(row, Result) and (result := _select_labeled_words(row)).words:
                    writer.write_crops(result, _encode_crops(load(path, page=row.page).pixels, result.words))
                    word_count += len(result.words)
        if not word_count:
            raise ValueError("rows holds no word with a usable text")
        return Path(shutil.make_archive(str(directory), "zip", directory)).read_bytes()


def _select_labeled_words(result: Result) -> Result:
    lines = []
    for line in result.lines:
        words = (replace(word, text=" ".join((word.text or "").split())) for word in line.words)
        lines.append(replace(line, words=tuple(word for word in words if word.text and UNKNOWN not in word.text)))
    return replace(result, lines=tuple(lines))


def _encode_crops(pixels: np.ndarray, words: Iterable[Word]) -> list[bytes]:
    from pipeline.alignment import crop_text

    return [encode_png(crop_text(pixels, np.array(word.quad, float), CROP_HEIGHT)) for word in words]
