"""Pools on this machine: the current process, or worker processes that are replaced when they die."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any

from pipeline.batch.jobs import CRASH_MESSAGE, MAX_ATTEMPTS, Job, JobConfig, JobResult
from pipeline.batch.transfer import JobPacker
from pipeline.batch.worker import JobRunner, ProgressCallback, call_with_reader

THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")

_WORKER_DEATH_ERRORS = (EOFError, OSError, pickle.UnpicklingError)
_MAX_UNSPLIT_BYTES = 1 << 20  # A smaller document in memory is sent whole with each of its jobs.
_CREATE_NEW_PROCESS_GROUP = 0x200  # `subprocess` defines it only on Windows.


class WorkerCrashError(RuntimeError):
    """A call killed the worker that ran it."""


class InProcessPool:
    size = 1

    def __init__(self, config: JobConfig, threads: int | None, on_progress: ProgressCallback | None = None) -> None:
        self._runner = JobRunner(config, threads, on_progress)

    def wait_until_ready(self) -> None:
        pass

    def submit(self, job: Job) -> Future[list[JobResult]]:
        future: Future[list[JobResult]] = Future()
        future.set_result(self._runner.run_job(job))
        return future

    def close(self) -> None:
        pass


class ProcessPool:
    """`size` worker processes, each driven by a thread of this process. Thread-safe.

    They are plain subprocesses: `multiprocessing` would import the caller's script again in each of them, and its
    pools cannot tell which job killed a worker. With device "cuda", `gpu_ids` are assigned to the workers in turn.
    """

    def __init__(self, config: JobConfig, size: int, threads: int = 1, gpu_ids: Sequence[str] = ()) -> None:
        self.size = size
        self._packer = JobPacker(config)
        self._workers = [
            _Worker(config, threads, gpu_ids[index % len(gpu_ids)] if gpu_ids else None) for index in range(size)
        ]
        self._idle_workers: SimpleQueue[_Worker] = SimpleQueue()
        for worker in self._workers:
            self._idle_workers.put(worker)
        self._executor = ThreadPoolExecutor(size)

    def wait_until_ready(self) -> None:
        self._workers[0].wait_until_ready()

    def submit(self, job: Job) -> Future[list[JobResult]]:
        return self._executor.submit(self._run_job, job)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Run the module-level `function(reader, *arguments)` in a worker.

        The future holds its return value or exception, or `WorkerCrashError` if it killed `MAX_ATTEMPTS` workers.
        """
        return self._executor.submit(self._call_function, function, *arguments)

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.stop()
        self._executor.shutdown()
        for worker in self._workers:
            worker.reap_process()
        self._packer.close()

    def _run_job(self, job: Job) -> list[JobResult]:
        if isinstance(job.source, bytes) and len(job.source) > _MAX_UNSPLIT_BYTES:
            job = self._packer.pack_job(job)
        with self._acquire_worker() as worker:
            return worker.run_job(job)

    def _call_function(self, *arguments: Any) -> Any:
        with self._acquire_worker() as worker:
            for _ in range(MAX_ATTEMPTS):
                with suppress(WorkerCrashError):
                    return worker.call_function(call_with_reader, *arguments)
        raise WorkerCrashError(CRASH_MESSAGE)

    @contextmanager
    def _acquire_worker(self) -> Iterator["_Worker"]:
        worker = self._idle_workers.get()
        try:
            yield worker
        finally:
            self._idle_workers.put(worker)


def get_isolation_options(platform: str) -> dict[str, Any]:
    """Return the `Popen` arguments that keep the console's Ctrl-C from a worker; the parent stops it."""
    return {"creationflags": _CREATE_NEW_PROCESS_GROUP} if platform == "win32" else {"process_group": 0}


class _Worker:
    def __init__(self, config: JobConfig, threads: int, gpu_id: str | None) -> None:
        self._config = config
        self._threads = threads
        self._environment = os.environ | dict.fromkeys(THREAD_COUNT_VARIABLES, str(threads))
        self._environment["PYTHONPATH"] = os.pathsep.join(sys.path)
        if gpu_id is not None:
            self._environment["CUDA_VISIBLE_DEVICES"] = gpu_id
        self._is_stopped = False
        self._has_replied = False
        self._startup_error: Exception | None = None
        self._start_process()

    def wait_until_ready(self) -> None:
        """Raise the exception that building the reader raised, if any."""
        for _ in range(MAX_ATTEMPTS):
            try:
                if not self._has_replied:
                    self._startup_error = self._receive_message()
                    self._has_replied = True
            except _WORKER_DEATH_ERRORS:
                self._restart_process()
                continue
            if self._startup_error:
                raise self._startup_error
            return
        raise OSError("the worker processes keep dying as they start")

    def run_job(self, job: Job, attempt_count: int = MAX_ATTEMPTS) -> list[JobResult]:
        """After a crash, retry each page alone, so that only the page that causes it fails."""
        if not attempt_count:
            return job.create_crash_failures()
        with suppress(WorkerCrashError):
            return self.call_function(JobRunner.run_job, job)
        return [result for page_job in job.split_pages() for result in self.run_job(page_job, attempt_count - 1)]

    def call_function(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return `function(runner, *arguments)`. If the process dies, replace it and raise `WorkerCrashError`."""
        self.wait_until_ready()
        try:
            self._send_message((function, arguments))
            value, error = self._receive_message()
        except _WORKER_DEATH_ERRORS as death:
            self._restart_process()
            raise WorkerCrashError from death
        if error:
            raise error
        return value

    def stop(self) -> None:
        self._is_stopped = True
        self._process.kill()

    def reap_process(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:  # Closes the pipes and waits.
            pass

    def _start_process(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-Wignore", "-m", "pipeline.batch.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self._environment,
            **get_isolation_options(sys.platform),
        )
        self._has_replied = False
        with suppress(OSError):  # `wait_until_ready` detects a process that has already died.
            self._send_message((self._config, self._threads))

    def _restart_process(self) -> None:
        if self._is_stopped:
            raise RuntimeError("the pool is closed")
        self.reap_process()
        self._start_process()
        if self._is_stopped:  # `stop` was called while the process was starting.
            self.reap_process()

    def _send_message(self, message: object) -> None:
        assert self._process.stdin
        pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
        self._process.stdin.flush()

    def _receive_message(self) -> Any:
        assert self._process.stdout
        return pickle.load(self._process.stdout)
