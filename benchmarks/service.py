"""The service's throughput beside the batch command's, and its memory over many requests.

    python -m benchmarks.service IMAGES [--sections throughput memory]

It starts its own server on a free loopback port. Both throughputs exclude start-up: the command's is timed between
its rows, after the first pass over the images.
"""

import argparse
import http.client
import io
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http import HTTPStatus
from itertools import cycle, islice
from pathlib import Path

import psutil
from PIL import Image

from benchmarks.common import exit_on_error
from benchmarks.speed.meters import ROOT
from evaluation.datasets.discovery import is_image, list_files
from evaluation.tables import Table, format_markdown

CLIENT_COUNT = 8

_COMMAND = (sys.executable, "-m", "pipeline")
_MEMORY_SAMPLE_COUNT = 5
_MEMORY_IMAGE_SIZE = (640, 640)
_REQUEST_TIMEOUT = 300


@contextmanager
def start_server(flags: Sequence[str]) -> Iterator[tuple[psutil.Process, int]]:
    """Yield the server's process and port."""
    with subprocess.Popen([*_COMMAND, "serve", "--port=0", *flags], stderr=subprocess.PIPE, cwd=ROOT) as process:
        try:
            assert process.stderr
            line = process.stderr.readline().decode()
            if not (match := re.search(r"127\.0\.0\.1:(\d+)", line)):
                raise OSError(f"the server did not start: {line.strip()}")
            yield psutil.Process(process.pid), int(match[1])
        finally:
            process.terminate()


def send_requests(port: int, bodies: Sequence[bytes]) -> None:
    """Post each of `bodies` to /v1/run, from `CLIENT_COUNT` concurrent clients."""

    def send_request(body: bytes) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=_REQUEST_TIMEOUT)) as connection:
            connection.request("POST", "/v1/run", body)
            response = connection.getresponse()
            content = response.read()
            if response.status != HTTPStatus.OK:
                raise OSError(f"status {response.status}: {content.decode()}")

    with ThreadPoolExecutor(CLIENT_COUNT) as executor:
        list(executor.map(send_request, bodies))


def time_command(paths: Sequence[Path], pass_count: int, flags: Sequence[str]) -> float:
    """Return the seconds that `run` takes for `pass_count` passes over `paths`, after a warm-up pass."""
    command = [*_COMMAND, "run", "--format=json", *flags, *map(str, list(paths) * (pass_count + 1))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as process:
        assert process.stdout
        row_times = [time.perf_counter() for _ in process.stdout]
    if process.returncode:
        raise OSError(f"`run` exited with status {process.returncode}")
    return row_times[-1] - row_times[len(row_times) // (pass_count + 1) - 1]


def time_service(paths: Sequence[Path], pass_count: int, flags: Sequence[str]) -> float:
    """Return the seconds that the service takes for `pass_count` passes over `paths`, after a warm-up pass."""
    bodies = [path.read_bytes() for path in paths]
    with start_server(flags) as (_, port):
        send_requests(port, bodies)
        start_time = time.perf_counter()
        send_requests(port, bodies * pass_count)
        return time.perf_counter() - start_time


def measure_throughput(paths: Sequence[Path], pass_count: int, flags: Sequence[str]) -> Table:
    command_seconds = time_command(paths, pass_count, flags)
    timings = {"run": command_seconds, f"serve, {CLIENT_COUNT} clients": time_service(paths, pass_count, flags)}
    return [["Interface", "Images per second", "Of the command's"]] + [
        [name, f"{len(paths) * pass_count / seconds:.2f}", f"{command_seconds / seconds:.0%}"]
        for name, seconds in timings.items()
    ]


def measure_memory(paths: Sequence[Path], request_count: int, flags: Sequence[str]) -> Table:
    """The images are downscaled, so that thousands of requests take minutes."""
    bodies = cycle(map(_encode_thumbnail, paths))
    step = max(1, request_count // _MEMORY_SAMPLE_COUNT)
    table = [["Requests", "Server MB", "Workers MB"]]
    with start_server(flags) as (server, port):
        for sent_count in range(step, request_count + 1, step):
            send_requests(port, list(islice(bodies, step)))
            sizes = (server.memory_info().rss, sum(worker.memory_info().rss for worker in server.children()))
            table.append([f"{sent_count:,}", *(f"{size / 2**20:.0f}" for size in sizes)])
    return table


def _encode_thumbnail(path: Path) -> bytes:
    file = io.BytesIO()
    with Image.open(path) as image:
        image.thumbnail(_MEMORY_IMAGE_SIZE)
        image.convert("RGB").save(file, "JPEG")
    return file.getvalue()


def main(argv: list[str] | None = None) -> None:
    sections = ("throughput", "memory")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("images", type=Path, metavar="IMAGES", help="a directory of images")
    parser.add_argument("--sections", nargs="+", choices=sections, default=sections, help="default: both")
    parser.add_argument("--limit", type=int, default=40, metavar="N", help="images to use (default: 40)")
    parser.add_argument("--passes", type=int, default=4, metavar="N", help="timed passes over them (default: 4)")
    parser.add_argument("--requests", type=int, default=5000, metavar="N", help="for the memory table (default: 5000)")
    parser.add_argument("--workers", type=int, metavar="N", help="worker processes (default: one for each core)")
    args = parser.parse_args(argv)
    flags = [f"--workers={args.workers}"] if args.workers else []
    with exit_on_error(parser):
        paths = list(filter(is_image, list_files(args.images.resolve())))[: args.limit]
        if not paths:
            raise ValueError(f"{args.images} holds no images")
        if "throughput" in args.sections:
            print(format_markdown(measure_throughput(paths, args.passes, flags)), end="\n\n", flush=True)
        if "memory" in args.sections:
            print(format_markdown(measure_memory(paths, args.requests, flags)))


if __name__ == "__main__":
    main()
