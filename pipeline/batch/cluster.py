"""A pool on a Dask cluster. Pages are sent as bytes, so the workers need no access to the client's disk."""

import gc
import logging
import threading
import time
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pipeline.batch.jobs import MAX_ATTEMPTS, Job, JobConfig, JobResult
from pipeline.batch.transfer import JobPacker
from pipeline.batch.worker import JobRunner
from pipeline.extras import import_extra

distributed = import_extra("distributed", "cluster")

# In seconds.
_CONNECT_TIMEOUT = 10
_NO_WORKER_TIMEOUT = 120
_POLL_INTERVAL = 2

_JOBS_PER_SIZE_UPDATE = 64
_MAX_CACHED_RUNNERS = 4
_PATH_OPTIONS = ("detector", "recognizer", "lexicon")
_CLIENT_LOGGERS = ("distributed.client", "distributed.batched")
_CONNECTION_LOST = "lost the connection to the Dask scheduler"

# On a worker: the runners of its latest batches, by batch id.
_runners: dict[str, JobRunner] = {}
_runners_lock = threading.Lock()


class ClusterPool:
    def __init__(self, config: JobConfig, address: str) -> None:
        warnings.filterwarnings("ignore", "Sending large graph")  # Scattered data would be lost with its worker.
        options = {
            name: Path(value).absolute() if name in _PATH_OPTIONS and isinstance(value, str | Path) else value
            for name, value in config.options.items()
        }
        self.size = 1
        self._config = replace(config, options=options)
        self._batch_id = uuid.uuid4().hex
        self._packer = JobPacker(config)
        self._pending_futures: set[Any] = set()
        self._submitted_count = 0
        self._client = _connect_client(address)
        for name in _CLIENT_LOGGERS:
            logging.getLogger(name).addFilter(self._filter_log_record)

    def wait_until_ready(self) -> None:
        try:
            with self._translate_connection_errors():
                self._get_results(self._send_job(Job(b"", error="only builds the reader")))
        except (ImportError, RuntimeError) as error:
            raise OSError(f"the cluster cannot run the reader; is this package installed there? ({error})") from error

    def submit(self, job: Job) -> "_ClusterFuture":
        job = self._packer.pack_job(job)
        with self._translate_connection_errors():
            if self._submitted_count % _JOBS_PER_SIZE_UPDATE == 0:  # Clusters grow and shrink.
                self.size = max(1, sum(self._client.nthreads().values()))
            self._submitted_count += 1
            return _ClusterFuture(self, job, self._send_job(job))

    def collect_results(self, job: Job, future: Any, attempt_count: int = MAX_ATTEMPTS) -> list[JobResult]:
        """Wait for `job`. If its worker died, retry each page while no other job runs, so that the cause is known."""
        with self._translate_connection_errors():
            if (results := self._get_results(future)) is not None:
                return results
            if attempt_count == 1:
                return job.create_crash_failures()
            for pending_future in self._pending_futures:
                self._wait_until_done(pending_future)
            return [
                result
                for page_job in job.split_pages()
                for result in self.collect_results(page_job, self._send_job(page_job), attempt_count - 1)
            ]

    def close(self) -> None:
        self._packer.close()
        with suppress(OSError):
            self._client.close(timeout=_CONNECT_TIMEOUT)
        for name in _CLIENT_LOGGERS:
            logging.getLogger(name).removeFilter(self._filter_log_record)

    def _filter_log_record(self, record: logging.LogRecord) -> bool:
        """Drop the client's connection errors and their tracebacks: they are raised as one `OSError`."""
        return record.levelno < logging.ERROR and not record.exc_info

    def _send_job(self, job: Job) -> Any:
        key = f"read-{uuid.uuid4().hex}"
        future = self._client.submit(_run_job, self._batch_id, self._config, job, key=key)
        self._pending_futures.add(future)
        return future

    def _get_results(self, future: Any) -> list[JobResult] | None:
        """Return None if a worker died while it held the job."""
        self._pending_futures.discard(future)
        while True:
            self._wait_until_done(future)
            try:
                return future.result(timeout=_POLL_INTERVAL)
            except distributed.KilledWorker:
                return None
            except TimeoutError:  # The result was lost with its worker, and is being computed again.
                continue

    def _wait_until_done(self, future: Any) -> None:
        deadline = time.monotonic() + _NO_WORKER_TIMEOUT
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=_POLL_INTERVAL)
                return
            if self._client.nthreads():  # Unlike `wait_for_workers`, it counts workers that are paused for memory.
                deadline = time.monotonic() + _NO_WORKER_TIMEOUT
            elif time.monotonic() > deadline:
                raise OSError(f"the cluster has had no workers for {_NO_WORKER_TIMEOUT} s")

    @contextmanager
    def _translate_connection_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The type depends on the call that the disconnection interrupts.
            if isinstance(error, CancelledError | distributed.comm.CommClosedError) or self._client.status != "running":
                raise OSError(_CONNECTION_LOST) from error
            raise


@dataclass(frozen=True)
class _ClusterFuture:
    pool: ClusterPool
    job: Job
    future: Any

    def done(self) -> bool:
        return self.future.done()

    def result(self) -> list[JobResult]:
        return self.pool.collect_results(self.job, self.future)


def _connect_client(address: str) -> Any:
    with suppress(OSError, ValueError):
        return distributed.Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
    gc.collect()  # A partly initialized client that lives until exit hangs there, then prints a traceback.
    raise OSError(f"cannot reach a Dask scheduler at {address}")


def _run_job(batch_id: str, config: JobConfig, job: Job) -> list[JobResult] | None:
    """Run `job` on a worker, or return None if an earlier worker died while it held the job.

    The scheduler would otherwise retry it `allowed-failures` times, a setting that a client cannot change.
    """
    key = distributed.get_worker().get_current_task()
    if not job.error and distributed.get_client().run_on_scheduler(_count_worker_deaths, key):
        return None
    with _runners_lock:
        if batch_id not in _runners:
            _runners[batch_id] = JobRunner(config, threads=1)
            if len(_runners) > _MAX_CACHED_RUNNERS:
                del _runners[next(iter(_runners))]
        runner = _runners[batch_id]
    return runner.run_job(job)


def _count_worker_deaths(key: str, dask_scheduler: Any) -> int:
    return dask_scheduler.tasks[key].suspicious
