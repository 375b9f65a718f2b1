"""Draws an image of each stage of detection."""

from collections.abc import Sequence

import cv2
import numpy as np

from detection.grouping import CUES
from detection.types import Line, Trace
from ocrbase.geometry import resize_image

_LONG_SIDE = 1280
_HUE_COUNT = 180  # OpenCV's range
_HUE_STEP = 67  # Coprime with _HUE_COUNT, so that consecutive labels get distant hues.
_SATURATION = 200
_THICKNESS = 2


def draw_stages(image: np.ndarray, trace: Trace, lines: Sequence[Line]) -> dict[str, np.ndarray]:
    """Return uint8 RGB (height, width, 3) for each stage of `image`, which has the same dtype and channels.

    Outlines of one color have the same label. The prior shows text in red, word kernels in green and line kernels in
    blue.
    """
    scale = _LONG_SIDE / max(image.shape[:2])
    width, height = (max(round(length * scale), 1) for length in image.shape[1::-1])
    dimmed = resize_image(image, width, height) // 2

    def draw_outlines(polygons: Sequence[np.ndarray], labels: Sequence[int]) -> np.ndarray:
        canvas = dimmed.copy()
        for polygon, label in zip(polygons, labels, strict=True):
            points = (polygon * scale).round().astype(np.int32)
            cv2.polylines(canvas, [points], True, _get_label_color(int(label)), _THICKNESS, cv2.LINE_AA)
        return canvas

    stages = {}
    if trace.prior is not None:
        stages["prior"] = dimmed + cv2.resize((127 * trace.prior.clip(0, 1)).astype(np.uint8), (width, height))
    stages["regions"] = draw_outlines(trace.regions, range(len(trace.regions)))
    for index, cue in enumerate(CUES):
        stages[f"groups-{cue}"] = draw_outlines(trace.regions, [cue_labels[index] for cue_labels in trace.cue_labels])
    stages["consensus"] = draw_outlines(trace.regions, trace.group_ids)
    polygons = [polygon for line in lines for polygon in (line.quad, *(word.polygon for word in line.words))]
    line_indices = [index for index, line in enumerate(lines) for _ in range(1 + len(line.words))]
    stages["lines"] = draw_outlines(polygons, line_indices)
    return stages


def _get_label_color(label: int) -> list[int]:
    hsv = np.array([[[label * _HUE_STEP % _HUE_COUNT, _SATURATION, 255]]], np.uint8)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB).ravel().tolist()
