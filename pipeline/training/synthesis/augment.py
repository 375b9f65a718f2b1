"""Geometric and camera effects for rendered and real images: bending, relief, blur and noise."""

import math
import random

import cv2
import numpy as np

_NOISE = np.random.default_rng(0).standard_normal(1 << 21, dtype=np.float32)
_BEND_MARGIN = 12  # pixels


def convert_boxes_to_corners(boxes: np.ndarray) -> np.ndarray:
    """Return the corners, float32 (4n, 2), of axis-aligned `boxes` (n, 4)."""
    return boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2).astype(np.float32)


def bend_image(image: np.ndarray, points: np.ndarray, angle: float) -> tuple[np.ndarray, np.ndarray]:
    """Wrap `image`, and `points` (n, 2) on it, along an arc of `angle` radians. A positive angle arches upwards."""
    height, width = image.shape[:2]
    radius = math.copysign(max(np.ptp(points[:, 0]) / abs(angle), 0.7 * height), angle)
    angles = (points[:, 0] - width / 2) / radius
    radii = radius + height / 2 - points[:, 1]
    bent_points = np.stack([radii * np.sin(angles), -radii * np.cos(angles)], axis=1).astype(np.float32)
    start = bent_points.min(axis=0) - _BEND_MARGIN
    end = bent_points.max(axis=0) + _BEND_MARGIN
    x, y = np.meshgrid(*(np.arange(*limits, dtype=np.float32) for limits in zip(start, end, strict=True)))
    sign = math.copysign(1, angle)
    source_x = np.arctan2(sign * x, -sign * y) * radius + width / 2
    source_y = radius + height / 2 - sign * np.sqrt(x * x + y * y)
    bent = cv2.remap(image, source_x.astype(np.float32), source_y.astype(np.float32), cv2.INTER_LINEAR)
    return bent, bent_points - start


def compute_relief(mask: np.ndarray, rng: random.Random) -> np.ndarray:
    """Return the signed shading of embossed letters lit from one side. It and `mask` are float32 (height, width)."""
    angle = rng.uniform(0, 2 * math.pi)
    return (math.cos(angle) * cv2.Sobel(mask, -1, 1, 0) + math.sin(angle) * cv2.Sobel(mask, -1, 0, 1)) / 4


def degrade_image(image: np.ndarray, rng: random.Random, strength: float) -> np.ndarray:
    """Blur, downsample, add noise to and compress uint8 (height, width, 3). `strength` 1 suits text 24 pixels high."""
    height, width = image.shape[:2]
    image = image.astype(np.float32)
    [blur] = rng.choices(["defocus", "motion", None], [25, 12, 63])
    if blur == "defocus":
        image = cv2.GaussianBlur(image, (0, 0), 0.3 + strength * rng.uniform(0, 1.5))
    elif blur == "motion":
        length = strength * rng.uniform(1, 3.5)
        angle = rng.uniform(0, math.pi)
        dx = round(length * math.cos(angle))
        dy = round(length * math.sin(angle))
        kernel = cv2.line(np.zeros((11, 11), np.float32), (5 - dx, 5 - dy), (5 + dx, 5 + dy), 1.0)
        image = cv2.filter2D(image, -1, kernel / kernel.sum())
    if rng.random() < 0.4:
        scale = 1 / (1 + strength * rng.uniform(0.2, 1.1 if blur else 2.2))
        size = max(round(width * scale), 2), max(round(height * scale), 2)
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.7:
        start = rng.randrange(len(_NOISE) - image.size)
        deviation = min(float(image[::3, ::3].std()), 40) * rng.uniform(0.01, 0.3 * strength) * rng.random()
        image += deviation * _NOISE[start : start + image.size].reshape(image.shape)
    image = image.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.25:
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(30, 85)])[1]
        image = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)
