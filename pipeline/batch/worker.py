"""Runs jobs. As a script it is a worker process, which exits when its parent closes standard input or dies."""

from __future__ import annotations

import os
import pickle
import pkgutil
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from pipeline.batch.jobs import Job, JobConfig, JobResult
from pipeline.input.document import open_document
from pipeline.input.header import ImageError
from pipeline.result import Result

if TYPE_CHECKING:
    from pipeline.input.images import Photo

ProgressCallback = Callable[[float, float | None], None]
"""Receives the position in a video and its duration, in seconds."""


class JobRunner:
    """Holds one reader. Building it raises `ValueError` for bad options; `run_job` does not raise."""

    def __init__(self, config: JobConfig, threads: int | None, on_progress: ProgressCallback | None = None) -> None:
        self._config = config
        self._on_progress = on_progress
        self.reader = pkgutil.resolve_name(config.reader)(**{"threads": threads, **config.options})

    def run_job(self, job: Job) -> list[JobResult]:
        """Return a result for each of `job.pages`. An exception becomes an error row, so that the batch continues."""
        from pipeline.input.images import Photo, decode_page

        if job.error:
            return job.create_failures(job.error)
        results: list[JobResult] = []
        with ExitStack() as stack:
            document = None
            for page_job in job.split_pages():
                try:
                    if job.kind == "video":
                        results.append(self._track_video(job))
                        continue
                    if isinstance(job.source, Photo):
                        photo = job.source
                    else:
                        document = document or stack.enter_context(open_document(job.source))  # type: ignore[arg-type]
                        photo = decode_page(document, page_job.pages[0])
                    results.append(self._read_page(job, replace(photo, name=job.name)))
                    del photo  # Frees the pixels before the next page is decoded.
                except Exception as error:
                    results += _convert_error(page_job, error)
        return results

    def _track_video(self, job: Job) -> JobResult:
        task = job.task or self._config.task
        if task == "read":
            raise ImageError("it is a video, which only `run` and `detect` take")
        options = {"fps": self._config.fps, **job.call_options}
        row = self.reader.track(job.source, detect_only=task == "detect", on_progress=self._on_progress, **options)
        return JobResult(replace(row, image=job.name))

    def _read_page(self, job: Job, photo: Photo) -> JobResult:
        task = job.task or self._config.task
        if task == "read":
            return JobResult(replace(self.reader.read(photo, **job.call_options), image=photo.name, page=photo.page))
        kinds = self._config.artifact_kinds
        mask = self._config.mask or "mask" in kinds
        crops = self._config.crops or "crops" in kinds
        result = getattr(self.reader, task)(photo, mask=mask, crops=crops, **job.call_options)
        if not kinds:
            return JobResult(result)
        artifacts = {kind: self._encode_artifact(kind, job, photo, result) for kind in kinds}
        lines = (replace(line, words=tuple(replace(word, crop=None) for word in line.words)) for line in result.lines)
        return JobResult(replace(result, lines=tuple(lines), mask=None), artifacts)

    def _encode_artifact(self, kind: str, job: Job, photo: Photo, result: Result) -> dict[str, bytes]:
        """Return the files of one kind by name suffix; crops are keyed by word index."""
        from pipeline.draw import draw
        from pipeline.output.encoding import encode_jpeg, encode_png

        if kind == "draw":
            return {".jpg": encode_jpeg(draw(photo, result))}
        if kind == "mask":
            return {".png": encode_png(result.mask)}
        if kind == "crops":
            return {str(index): encode_png(word.crop) for index, word in enumerate(result.words)}
        if kind == "explain":
            stages = self.reader.explain(photo).items()
            return {f"/{number}-{stage}.png": encode_png(image) for number, (stage, image) in enumerate(stages, 1)}
        if photo.page not in (None, 1):  # The first page's job redacts the whole file.
            return {}
        data = self.reader.redact(job.source, self._config.match)
        if suffix := PurePath(job.name or "").suffix:
            return {suffix: data}
        from pipeline.redaction import get_suffix

        return {get_suffix(data): data}


def call_with_reader(runner: JobRunner, function: Callable[..., Any], *arguments: Any) -> Any:
    return function(runner.reader, *arguments)


def _convert_error(job: Job, error: Exception) -> list[JobResult]:
    if isinstance(error, ImageError):
        return job.create_failures(error.reason)
    message = " ".join(str(error).split())
    if isinstance(error, ValueError) and job.call_options:
        return job.create_failures(message)
    return job.create_failures(f"{type(error).__name__}: {message}", is_internal_error=True)


def serve_jobs() -> None:
    """Receive a config and a thread count, reply None or the exception, then serve calls.

    A call is a function and its arguments. The reply is its return value and its exception, one of which is None.
    """
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not mix with the replies.

    def send_reply(message: Any) -> None:
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    config, threads = pickle.load(sys.stdin.buffer)
    try:
        runner = JobRunner(config, threads)
    except Exception as error:
        send_reply(error)
        return
    send_reply(None)
    while True:
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            reply: tuple[Any, Exception | None] = function(runner, *arguments), None
        except Exception as error:
            reply = None, error
        send_reply(reply)
        del arguments, reply  # An idle worker holds no file.


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        serve_jobs()
    os._exit(0)  # A normal exit would flush the broken pipe again.
