"""Measures a process tree's time and memory, and time by source file."""

import json
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

import psutil

ROOT = Path(__file__).resolve().parents[2]
_PROFILED_DIRECTORIES = tuple(str(ROOT / package) for package in ("pipeline", "detection", "recognition"))
_MEMORY_INTERVAL_SECONDS = 0.02
_SAMPLES_PER_TREE_SCAN = 10  # listing the descendants costs more than reading their memory
_PROFILE_INTERVAL_SECONDS = 0.001


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    """The peak sum of resident memory over the process and its descendants."""
    rows: list[dict[str, Any]]

    @property
    def texts(self) -> list[str]:
        return [row.get("text") or " ".join(line["text"] for line in row.get("lines", ())) for row in self.rows]

    @property
    def milliseconds(self) -> list[float]:
        return [1000 * row["seconds"] for row in self.rows]


def measure_command(*argv: str | Path) -> Measurement:
    """Run a command that prints JSON Lines. Raises `OSError` with its last message if it fails."""
    finished = threading.Event()
    with tempfile.TemporaryFile() as output, ThreadPoolExecutor(1) as executor:
        start_time = time.perf_counter()
        with subprocess.Popen(argv, stdout=output, stderr=subprocess.PIPE, cwd=ROOT) as process:
            peak_bytes = executor.submit(_track_peak_memory, psutil.Process(process.pid), finished)
            try:
                messages = process.communicate()[1]
                seconds = time.perf_counter() - start_time
            finally:
                finished.set()
        if process.returncode:
            last_message = messages.decode(errors="replace").strip().rpartition("\n")[2]
            raise OSError(f"{' '.join(map(str, argv[:4]))} failed: {last_message}")
        output.seek(0)
        return Measurement(seconds, peak_bytes.result() / 2**20, [json.loads(line) for line in output])


@contextmanager
def profile_by_file() -> Iterator[dict[str, float]]:
    """Sample the main thread, giving seconds by file. Time in a library counts for the project file that called it."""
    seconds: dict[str, float] = {}
    previous_time = time.perf_counter()

    def record_sample(_signal: int, frame: FrameType | None) -> None:
        nonlocal previous_time
        while frame and not frame.f_code.co_filename.startswith(_PROFILED_DIRECTORIES):
            frame = frame.f_back
        name = frame.f_code.co_filename.removeprefix(f"{ROOT}/") if frame else "other"
        now = time.perf_counter()
        seconds[name] = seconds.get(name, 0) + now - previous_time
        previous_time = now

    previous_handler = signal.signal(signal.SIGALRM, record_sample)
    signal.setitimer(signal.ITIMER_REAL, _PROFILE_INTERVAL_SECONDS, _PROFILE_INTERVAL_SECONDS)
    try:
        yield seconds
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)


def _track_peak_memory(root: psutil.Process, finished: threading.Event) -> int:
    processes = [root]
    peak_bytes = 0
    sample_count = 0
    while not finished.wait(_MEMORY_INTERVAL_SECONDS):
        sample_count += 1
        with suppress(psutil.Error):
            if sample_count % _SAMPLES_PER_TREE_SCAN == 0:
                processes = [root, *root.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(process.memory_info().rss for process in processes))
    return peak_bytes
