"""Runs the service's work on the batch package's worker processes."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from http import HTTPStatus
from typing import Any, TypeVar

from starlette.exceptions import HTTPException

from pipeline.batch.jobs import Job, JobConfig, JobResult
from pipeline.batch.local import ProcessPool, WorkerCrashError
from pipeline.input.header import ImageError
from pipeline.input.pdf import is_pdf
from pipeline.input.tiff import is_tiff
from pipeline.input.video import is_video
from pipeline.service import tasks
from pipeline.service.uploads import Upload

T = TypeVar("T")


class Dispatcher:
    def __init__(self, pool: ProcessPool, config: JobConfig) -> None:
        self._pool = pool
        self._config = config

    async def call_task(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(reader, *arguments)` from a worker. Bad input raises status 422, and a crash 500."""
        try:
            return await asyncio.wrap_future(self._pool.call(function, *arguments))
        except ValueError as error:
            reason = error.reason if isinstance(error, ImageError) else str(error)
            raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, reason) from None
        except WorkerCrashError as error:
            raise HTTPException(HTTPStatus.INTERNAL_SERVER_ERROR, str(error)) from None

    async def plan_jobs(self, upload: Upload, task: str, options: Mapping[str, Any], fps: float | None) -> list[Job]:
        """Return the jobs for `upload`. Only a file whose signature allows several pages or frames needs a worker."""
        with upload.path.open("rb") as file:
            is_container = is_pdf(file) or is_tiff(file) or is_video(upload.path)
        if is_container:
            return await self.call_task(tasks.plan_jobs, upload.path, upload.name, task, options, fps)
        return [Job(upload.path, upload.name, task=task, call_options=options)]

    async def stream_results(self, jobs: Sequence[Job], preset: str | None) -> AsyncGenerator[JobResult, None]:
        """Yield each page's result in order. Closing the generator cancels the jobs that have not started.

        One job more than there are workers is submitted at a time: a long document uses every worker, yet delays
        other requests by only a few jobs.
        """
        pending: deque[asyncio.Task[list[JobResult]]] = deque()
        try:
            for index, job in enumerate(jobs, 1):
                pending.append(asyncio.create_task(self._run_job(job, preset)))
                while len(pending) > (self._pool.size if index < len(jobs) else 0):
                    for result in await pending.popleft():
                        yield result
        finally:
            for task in pending:
                task.cancel()

    async def _run_job(self, job: Job, preset: str | None) -> list[JobResult]:
        if preset in (None, self._config.options.get("preset", "default")):
            return await asyncio.wrap_future(self._pool.submit(job))
        try:
            return await self.call_task(tasks.run_with_preset, self._config, preset, job)
        except HTTPException as error:
            return job.create_failures(error.detail, error.status_code == HTTPStatus.INTERNAL_SERVER_ERROR)
