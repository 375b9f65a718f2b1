"""A fake `Reader` and images for it: each dark box is a word, whose gray level selects its text."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

from pipeline.input.images import load
from pipeline.result import Line, Reading, Result, VideoResult, Word

NAME = f"{__name__}:FakeReader"
ROOT = Path(__file__).parents[2]
TEXTS = ["Exit", "café", "=1+1", '<b>"a\\b"&', "\ufffd\ufffd", "a,b", "\x1b[2J"]

# Images of these widths inject a fault.
CRASH_WIDTH = 101
CRASH_ONCE_WIDTH = 102
EXCEPTION_WIDTH = 103
BLOCKING_WIDTH = 104


def create_image(*words, width=100):
    """Return a white image with a column of boxes, one for each index into TEXTS."""
    pixels = np.full((20 * len(words) + 10, width, 3), 255, np.uint8)
    for row, word in enumerate(words):
        pixels[20 * row + 10 : 20 * row + 20, 10:60] = 16 * word + 4
    return Image.fromarray(pixels)


def save_image(path, *words, width=100):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    create_image(*words, width=width).save(path, "PNG")
    return str(path)


def save_document(path, images):
    """Save a TIFF or PDF with a page for each image."""
    images[0].save(path, save_all=True, append_images=images[1:])
    return str(path)


def start_command(*argv, **settings):
    """Start the command line in a subprocess."""
    script = f"import pipeline.batch.jobs as jobs; jobs.READER = {NAME!r}; import pipeline.__main__"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", script, *argv], **pipes | settings)


def wait_until(condition):
    """Wait for another process. The timeout only keeps a broken test from hanging."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def get_state_path(name):
    return Path(os.environ["FAKE_STATE"], name)


class FakeReader:
    def __init__(self, threads=None, allow=None, **options):
        if allow == "":
            raise ValueError("allow is empty")
        if sys.argv[0].endswith("worker.py"):
            print("library output", flush=True)
        with get_state_path("built").open("a") as log:
            print(os.getpid(), threads, os.environ.get("CUDA_VISIBLE_DEVICES"), file=log)

    def run(self, source, *, mask=False, crops=False, reading=True):
        photo = load(source)
        height, width = photo.pixels.shape[:2]
        self._inject_fault(width)
        lines = []
        for top in range(10, height - 10, 20):
            quad = ((10, top), (60, top), (60, top + 10), (10, top + 10))
            crop = photo.pixels[top : top + 10, 10:60]
            text = TEXTS[crop[5, 25, 0] // 16] if reading else None
            lines.append(Line(quad, 0.9, [Word(quad, 0.8, text, crop if crops else None)], "regions", text))
        foreground = np.uint8(255) * (photo.pixels[..., 0] < 128) if mask else None
        return Result(width, height, lines, photo.name, photo.page, photo.orientation, foreground)

    def detect(self, source, **options):
        return self.run(source, reading=False, **options)

    def read(self, source):
        return Reading(self.run(source).text, 0.8)

    def track(self, source, fps, detect_only, on_progress):
        if on_progress:
            on_progress(1, 2)
        return VideoResult(64, 48, fps, (), error="truncated" if Path(source).read_bytes().endswith(b"cut") else None)

    def redact(self, source, match):
        return f"redacted {match}".encode()

    def explain(self, source):
        return {"prior": load(source).pixels, "lines": load(source).pixels}

    def _inject_fault(self, width):
        if width == CRASH_WIDTH or (width == CRASH_ONCE_WIDTH and not get_state_path("died").exists()):
            with get_state_path("died").open("a") as log:
                print(os.getpid(), file=log)
            os._exit(9)
        if width == EXCEPTION_WIDTH:
            raise RuntimeError("two\nlines")
        if width == BLOCKING_WIDTH:
            get_state_path("waiting").write_text(str(os.getpid()))
            wait_until(get_state_path("released").exists)
