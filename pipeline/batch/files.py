"""A command's batch: reads a list of paths, and writes each row and its artifacts as they arrive."""

import os
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from pipeline.batch.jobs import Job, JobConfig, create_jobs
from pipeline.batch.scheduler import Pool, count_jobs, start_pool, stream_results
from pipeline.escaping import escape_unprintable
from pipeline.input.paths import STDIN, is_directory
from pipeline.output import formats
from pipeline.output.artifacts import ArtifactWriter
from pipeline.output.paths import OutputNames
from pipeline.output.resume import ResumeState
from pipeline.result import Failure, Row, VideoResult, format_label


class FileBatch:
    """Skips the pages that `state` already holds. `stdin_data` is the content of the input `-`."""

    def __init__(
        self, inputs: Sequence[str], config: JobConfig, format: str, state: ResumeState, stdin_data: bytes | None
    ) -> None:
        self._inputs = inputs
        self._config = config
        self._format = format
        self._state = state
        self._stdin_data = stdin_data
        self._jobs = self._generate_jobs()
        self._pending_pages: deque[tuple[int, int]] = deque()  # (input index, the input's page count)
        self._total_count = len(inputs)  # It grows as documents are opened.
        self._done_count = 0
        self._pool: Pool | None = None
        self._progress_bar: Any = None

    def start_workers(self, workers: int | None, cluster: str | None) -> None:
        """Raise `ValueError` if the reader cannot be built."""
        self._jobs, job_count = count_jobs(self._jobs, len(self._inputs), workers)
        self._pool = start_pool(self._config, workers, cluster, job_count, self._show_video_progress)
        self._pool.wait_until_ready()

    def write_results(self, write_row: formats.Write, artifacts: ArtifactWriter, names: OutputNames | None) -> int:
        """Run the batch, and return the number of failures."""
        assert self._pool
        failure_count = 0
        if self._total_count > 1:
            self._show_progress()
        for result in stream_results(self._pool, self._jobs):
            index, page_count = self._pending_pages.popleft()
            name = names.reserve_page_name(index, result.row.page) if names else ""
            # Artifacts are written first, so that a row implies that they exist.
            row = artifacts.write_artifacts(result.row, result.artifacts, names[index] if names else "", name)
            if self._format == "text" and page_count == 1 and row.page:
                row = replace(row, page=None)  # type: ignore[arg-type]  # A one-page PDF needs no page heading.
            failure_count += self._write_row(write_row, row, name)
            self._done_count += 1
            if self._total_count > 1:
                self._show_progress()
        return failure_count

    def close(self) -> None:
        if self._progress_bar is not None:
            self._progress_bar.close()
        if self._pool:
            self._pool.close()

    def _write_row(self, write_row: formats.Write, row: Row, name: str) -> bool:
        """Write `row`, print its error if it has one, and return whether it has."""
        bar = self._progress_bar
        message = row.error if isinstance(row, Failure | VideoResult) else None
        with bar.external_write_mode() if bar is not None and sys.stdout.isatty() else nullcontext():
            try:
                write_row(row, name)
            except ValueError as error:  # The format cannot hold this page.
                message = str(error)
        if message:
            (print if bar is None else bar.write)(
                f"{format_label(row)}: {escape_unprintable(message)}", file=sys.stderr
            )
        return bool(message)

    def _generate_jobs(self) -> Iterator[Job]:
        for index, path in enumerate(self._inputs):
            if self._state.consume_row(path, None):
                self._done_count += 1
                continue
            self._total_count -= 1
            for job_index, job in enumerate(self._create_input_jobs(path)):
                if not job_index:
                    self._total_count += job.input_page_count
                pages = [page for page in job.pages if not (page.number and self._state.consume_row(path, page.number))]
                self._done_count += len(job.pages) - len(pages)
                if pages:
                    self._pending_pages.extend([(index, job.input_page_count)] * len(pages))
                    yield replace(job, pages=tuple(pages))

    def _create_input_jobs(self, path: str) -> Iterator[Job]:
        if is_directory(path):
            yield Job(
                b"", path, error="no images in this directory" if os.access(path, os.R_OK) else "Permission denied"
            )
            return
        for job in create_jobs(self._stdin_data or b"" if path == STDIN else path, path):
            if error := self._get_job_error(job):
                yield Job(b"", path, error=error)
                return
            yield job

    def _get_job_error(self, job: Job) -> str | None:
        if job.error:
            return job.error
        if job.kind == "video":
            return get_video_error(self._config, self._format)
        if job.kind == "pdf" and "redact" in self._config.artifact_kinds:
            return "a PDF cannot be redacted"
        return "--format srt needs a video" if self._format == "srt" else None

    def _show_progress(self) -> None:
        if self._progress_bar is None and sys.stderr.isatty():
            from tqdm import tqdm  # Its import takes longer than reading a small image.

            self._progress_bar = tqdm(total=self._total_count, unit="image", leave=False, dynamic_ncols=True)
        if self._progress_bar is not None:
            self._progress_bar.set_postfix_str("", refresh=False)
            self._progress_bar.total = self._total_count
            self._progress_bar.update(self._done_count - self._progress_bar.n)

    def _show_video_progress(self, position: float, duration: float | None) -> None:
        self._show_progress()
        if self._progress_bar is not None:
            self._progress_bar.set_postfix_str(f"{position:.0f}/{duration:.0f} s" if duration else f"{position:.0f} s")


def get_video_error(config: JobConfig, format: str) -> str | None:
    """Return why a command with these settings cannot read a video, or None if it can."""
    if config.task == "read":
        return "it is a video, which only `run` and `detect` take"
    if "redact" in config.artifact_kinds:
        return "a video cannot be redacted"
    if config.artifact_kinds:
        return f"--{config.artifact_kinds[0]} does not apply to a video"
    if format not in formats.VIDEO_FORMATS:
        return f"--format {format} cannot hold a video; use {', '.join(formats.VIDEO_FORMATS)}"
    return None
