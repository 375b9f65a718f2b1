"""Selects the frame that represents an animation."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from pipeline.input.header import check_size
from pipeline.input.pixels import convert_image

_ANIMATION_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")


@dataclass(frozen=True)
class AnimationConfig:
    min_detail_ratio: float = 0.5
    """The first frame is selected if it has this fraction of the most detailed frame's gradient energy."""
    max_frame_count: int = 1000
    max_pixel_count: int = 300_000_000
    """Frames past either limit are not examined."""


def is_animation(image: Image.Image) -> bool:
    return image.format in _ANIMATION_FORMATS and getattr(image, "is_animated", False)


def select_frame(image: Image.Image, config: AnimationConfig) -> int:
    """Return 0 unless the animation starts blank or fades in, else the index of its most detailed frame."""
    frame_count = min(config.max_frame_count, config.max_pixel_count // (image.width * image.height))
    details: list[float] = []
    for index in range(frame_count):
        try:
            image.seek(index)
            check_size(*image.size)
            gray = cv2.cvtColor(convert_image(image), cv2.COLOR_RGB2GRAY)
        except (EOFError, OSError, SyntaxError):  # The end of the animation, or a damaged frame.
            break
        details.append(cv2.norm(cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, None), cv2.NORM_L2SQR))
    return int(np.argmax(details)) if details and details[0] < config.min_detail_ratio * max(details) else 0
