"""Gray conversions that keep text visible where it differs from its background in hue alone or is unevenly lit."""

import cv2
import numpy as np

_TARGET_DEVIATION = 45  # gray levels
_NOISE_DEVIATION = 3  # limits the gain on a flat image
_SAMPLE_ROWS = 32
_MIN_LUMA_CONTRAST_RATIO = 0.4  # of the best channel's standard deviation
_GLOBAL_CONTRAST_WEIGHT = 0.3


def maximize_contrast(rgb: np.ndarray, sample: np.ndarray | None = None) -> np.ndarray:
    """Return uint8 (height, width): the first principal component of `rgb` or its `sample`, at a standard contrast."""
    if sample is None:
        step = len(rgb) // _SAMPLE_ROWS + 1
        sample = rgb[::step, ::step]
    mean, directions, variances = cv2.PCACompute2(sample.reshape(-1, 3).astype(np.float32), None, maxComponents=1)
    gain = _TARGET_DEVIATION / (np.sqrt(abs(variances.item())) + _NOISE_DEVIATION)
    weights = np.where(np.isnan(directions[0]), 0, directions[0]) * np.copysign(gain, directions.sum())
    return cv2.transform(rgb, np.append(weights, 128 - weights @ mean[0])[None])


def convert_to_gray(rgb: np.ndarray) -> np.ndarray:
    """Return uint8 (height, width): the luma, unless that loses most of the contrast."""
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    if cv2.meanStdDev(gray)[1].item() < _MIN_LUMA_CONTRAST_RATIO * cv2.meanStdDev(rgb)[1].max():
        return maximize_contrast(rgb)
    return gray


def normalize_illumination(gray: np.ndarray, window: tuple[int, int]) -> np.ndarray:
    """Return uint8 (height, width) with about the same brightness and contrast in every `window` (width, height)."""
    image = gray.astype(np.float32)
    image -= cv2.blur(image, window)
    contrast = np.sqrt(cv2.blur(np.square(image), window).clip(0))
    deviation = contrast + _GLOBAL_CONTRAST_WEIGHT * contrast.mean() + _NOISE_DEVIATION
    return (128 + _TARGET_DEVIATION * image / deviation).clip(0, 255).astype(np.uint8)


def standardize_crops(crops: np.ndarray) -> np.ndarray:
    """Return gray `crops` (n, height, width) as float32 (n, 1, height, width), with mean 0 and deviation near 1."""
    batch = crops[:, None].astype(np.float32)
    for [crop] in batch:
        mean, deviation = (value.item() for value in cv2.meanStdDev(crop))
        crop -= mean
        crop /= deviation + 2
    return batch
