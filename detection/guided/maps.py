"""What the text prior's input and output mean, for training and detection alike."""

from typing import Any, TypeVar

import numpy as np

STRIDE = 4  # input pixels per cell of the maps
CHANNELS = 6
# Logits for text, word kernels and line kernels; log(text height / UNIT_HEIGHT); cosine and sine of twice its angle.
TEXT, WORD, LINE, HEIGHT, COS, SIN = range(CHANNELS)
UNIT_HEIGHT = 24
GRAY = 115  # the level that the network sees as 0
_CONTRAST = 58  # the step that it sees as 1
KERNEL_HEIGHT = 0.44  # a kernel's height, as a fraction of its text's
KERNEL_INSET = 0.22  # how far a kernel stops short of each end, in text heights
_Levels = TypeVar("_Levels", bound=Any)  # an array, or in training a tensor


def normalize_levels(levels: _Levels) -> _Levels:
    """Put float RGB levels, in place, on about the scale that the ImageNet backbone expects."""
    levels -= GRAY
    levels *= 1 / _CONTRAST
    return levels


def build_network_input(images: np.ndarray) -> np.ndarray:
    """RGB images (n, height, width, 3) as a normalized float32 batch (n, 3, height, width)."""
    return normalize_levels(np.ascontiguousarray(images.transpose(0, 3, 1, 2)).astype(np.float32))
