"""A fake reader for the service: each dark bar of an image is a line, whose gray level selects its text."""

import io
import os
import time
from pathlib import Path

import numpy as np
from PIL import Image

from pipeline.input.images import load
from pipeline.result import Line, Reading, Result, Word

TEXTS = ["Fresh bread", "Café open", '<img src=x onerror="document.title=1">', "\ufffd\ufffd", "باب 출구"]

# Images of these widths trigger a fault in the worker.
CRASH_WIDTH = 201
BLOCK_WIDTH = 202


def create_image(*text_indices, width=200):
    image = Image.new("RGB", (width, 40 * len(text_indices) + 20), "white")
    for row, text_index in enumerate(text_indices):
        image.paste((20 * text_index + 10,) * 3, (20, 40 * row + 20, 180, 40 * row + 40))
    return image


def encode_images(*images, format="PNG"):
    file = io.BytesIO()
    images[0].save(file, format, save_all=len(images) > 1, append_images=images[1:])
    return file.getvalue()


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class FakeReader:
    def __init__(self, preset="default", **options):
        self._source = "regions" if preset == "paper" else "prior"

    def run(self, source, *, mask=False, crops=False, min_confidence=0, lexicon=None, languages=None, allow=None):
        if languages == ["xx"]:
            raise ValueError("unsupported language 'xx'")
        image = load(source)
        height, width = image.pixels.shape[:2]
        if width == CRASH_WIDTH:
            os._exit(9)
        if width == BLOCK_WIDTH:
            Path("blocked").touch()
            wait_until(Path("released").exists)
        lines = []
        for top in range(20, height - 20, 40) if min_confidence <= 0.8 else ():
            text = "|".join(lexicon) if lexicon else TEXTS[min(image.pixels[top + 10, 100, 0] // 20, len(TEXTS) - 1)]
            edges = np.linspace(20, 180, len(text.split()) + 1)
            words = [
                Word(_create_quad(left, top, right), 0.8, word)
                for word, left, right in zip(text.split(), edges, edges[1:], strict=False)
            ]
            lines.append(Line(_create_quad(20, top, 180), 0.8, words, self._source, text))
        return Result(width, height, lines, image.name, image.page)

    def detect(self, source, **options):
        return self.run(source, **options)

    def read(self, source, **options):
        return Reading(self.run(source, **options).text, 0.8)


def _create_quad(left, top, right):
    return (left, top), (right, top), (right, top + 20), (left, top + 20)
