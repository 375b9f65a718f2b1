"""Selects a pool for a batch, and streams its results in input order."""

import os
import subprocess
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Protocol

from ocrbase.runtime import count_usable_cores
from pipeline.batch.jobs import Job, JobConfig, JobResult, create_jobs
from pipeline.batch.local import InProcessPool, ProcessPool
from pipeline.batch.worker import ProgressCallback
from pipeline.input.video import DEFAULT_FPS
from pipeline.result import Row

if TYPE_CHECKING:
    from pipeline.input.images import Source

# The larger of these two limits applies. A job that exceeds it runs alone.
_MAX_PIXELS_IN_FLIGHT = 150_000_000
_MAX_PIXELS_PER_WORKER = 25_000_000
_MAX_JOBS_PER_WORKER = 8  # With a queue, one slow job does not idle the other workers.
_GPU_QUERY_TIMEOUT = 30


class JobFuture(Protocol):
    def done(self) -> bool: ...
    def result(self) -> list[JobResult]: ...


class Pool(Protocol):
    size: int

    def wait_until_ready(self) -> None:
        """Wait until a reader is built, and raise the exception that building it raised, if any."""

    def submit(self, job: Job) -> JobFuture: ...
    def close(self) -> None: ...


def process(
    sources: Iterable["Source"],
    task: str = "run",
    options: Mapping[str, Any] | None = None,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    mask: bool = False,
    crops: bool = False,
    fps: float = DEFAULT_FPS,
) -> Generator[Row, None, None]:
    """Apply `Reader(**options).<task>` to each source, and yield a row for each page or video, in order.

    An input that cannot be read gives a `Failure`, and the batch continues. Bad options raise `ValueError`.
    Sources are consumed only as fast as they are read, so they may come from a generator.
    """
    if isinstance(sources, str | bytes | os.PathLike):
        raise ValueError("process() takes a list of images; for a single one, use Reader")
    config = JobConfig(task, dict(options or {}), mask=mask, crops=crops, fps=fps)
    jobs: Iterator[Job] = (job for source in sources for job in create_jobs(source))
    job_count = None
    if isinstance(sources, list | tuple):
        jobs, job_count = count_jobs(jobs, len(sources), workers)
    with closing(start_pool(config, workers, cluster, job_count)) as pool:
        pool.wait_until_ready()
        for result in stream_results(pool, jobs):
            yield result.row


def count_jobs(jobs: Iterator[Job], input_count: int, workers: int | None) -> tuple[Iterator[Job], int]:
    """Return an equivalent iterator and the job count for `start_pool`, opening inputs only if they are few."""
    max_worker_count = max(2, workers or count_usable_cores())
    if input_count >= max_worker_count:
        return jobs, input_count
    first_jobs = list(islice(jobs, max_worker_count))
    return chain(first_jobs, jobs), len(first_jobs)


def start_pool(
    config: JobConfig,
    workers: int | None = None,
    cluster: str | None = None,
    job_count: int | None = None,
    on_progress: ProgressCallback | None = None,
) -> Pool:
    """Start workers for `job_count` jobs: by default one for each core, or for each GPU with device "cuda".

    A single job runs in this process, on `workers` threads or all cores. `workers=1` also runs in this process.
    """
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be 1 or more, not {workers}")
    if cluster:
        from pipeline.batch.cluster import ClusterPool

        return ClusterPool(config, cluster)
    if workers == 1 or job_count in (0, 1):
        return InProcessPool(config, workers, on_progress)
    return start_process_pool(config, workers, job_count)


def start_process_pool(config: JobConfig, workers: int | None = None, job_count: int | None = None) -> ProcessPool:
    core_count = count_usable_cores()
    uses_gpus = config.options.get("device") == "cuda"
    gpu_ids = list_gpu_ids() if uses_gpus else []
    size = workers or (max(1, len(gpu_ids)) if uses_gpus else core_count)
    size = min(size, job_count or size)
    return ProcessPool(config, size, max(1, core_count // size) if uses_gpus else 1, gpu_ids)


def list_gpu_ids() -> list[str]:
    """Return the GPUs that this process may use, as values for CUDA_VISIBLE_DEVICES."""
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return os.environ["CUDA_VISIBLE_DEVICES"].replace(",", " ").split()
    command = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    try:
        return subprocess.check_output(command, text=True, timeout=_GPU_QUERY_TIMEOUT).split()
    except (OSError, subprocess.SubprocessError):
        return []


def stream_results(pool: Pool, jobs: Iterable[Job]) -> Iterator[JobResult]:
    """Yield the result of each page, in order, with a bounded number of jobs and pixels in flight."""
    pending: deque[tuple[JobFuture, int]] = deque()
    pixels_in_flight = 0
    for job in jobs:
        while pending and (
            pending[0][0].done()
            or len(pending) >= _MAX_JOBS_PER_WORKER * pool.size
            or pixels_in_flight + job.pixel_count > max(_MAX_PIXELS_IN_FLIGHT, _MAX_PIXELS_PER_WORKER * pool.size)
        ):
            future, pixel_count = pending.popleft()
            pixels_in_flight -= pixel_count
            yield from future.result()
        pending.append((pool.submit(job), job.pixel_count))
        pixels_in_flight += job.pixel_count
    while pending:
        yield from pending.popleft()[0].result()
