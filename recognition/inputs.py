"""How a crop becomes the network's input."""

from dataclasses import dataclass

import cv2
import numpy as np

STRIDE = 4  # input columns per output frame


@dataclass(frozen=True)
class InputShape:
    """Width grows in step with the crop's aspect ratio, from a base that gives short and curved words enough frames."""

    height: int = 32
    base_width: int = 22
    width_per_aspect: int = 26

    def compute_width(self, aspect: float) -> int:
        return STRIDE * round((self.base_width + self.width_per_aspect * aspect) / STRIDE)

    def resize_crop(self, crop: np.ndarray, stretch: float = 1.0) -> np.ndarray:
        """From uint8 (H, W) to uint8 (height, a multiple of STRIDE)."""
        return resize(crop, self.compute_width(stretch * crop.shape[1] / crop.shape[0]), self.height)


def resize(image: np.ndarray, width: int, height: int) -> np.ndarray:
    shrinking = image.shape[0] > 1.3 * height
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
