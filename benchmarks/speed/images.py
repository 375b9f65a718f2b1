"""Synthetic inputs for the speed benchmark."""

import random
import string
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

SIZE = (1600, 1200)


def resize_image(path: Path, megapixels: float) -> Image.Image:
    with Image.open(path) as image:
        scale = (megapixels * 1e6 / (image.width * image.height)) ** 0.5
        return image.convert("RGB").resize((round(image.width * scale), round(image.height * scale)))


def render_page(word_count: int) -> Image.Image:
    """Render up to 400 random words, ten per line."""
    image = Image.new("RGB", SIZE, "white")
    rng = random.Random(0)
    font = ImageFont.load_default(22)
    for row in range(word_count // 10):
        line = " ".join("".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 10))) for _ in range(10))
        ImageDraw.Draw(image).text((40, 20 + 29 * row), line, "black", font)
    return image


def render_spots(spot_count: int) -> Image.Image:
    """Render dark circles and no text: each is a region for the detector to reject."""
    pixels = np.full((*SIZE[::-1], 3), 220, np.uint8)
    rng = np.random.default_rng(0)
    for x, y, radius in rng.integers((0, 0, 4), (*SIZE, 10), (spot_count, 3)).tolist():
        cv2.circle(pixels, (x, y), radius, rng.integers(0, 120, 3).tolist(), -1)
    return Image.fromarray(pixels)


def render_noise(cell_size: int) -> Image.Image:
    """Render random colors, interpolated between cells of `cell_size` pixels."""
    colors = np.random.default_rng(0).integers(0, 256, (SIZE[1] // cell_size, SIZE[0] // cell_size, 3), np.uint8)
    return Image.fromarray(colors).resize(SIZE)
