"""The state of one line of text while it is being tracked."""

from array import array
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from ocrbase.geometry import measure_polygon
from pipeline.result import Line
from pipeline.tracking.config import TrackingConfig
from pipeline.tracking.consensus import ReadingPool
from pipeline.tracking.frames import GrayFrame
from pipeline.tracking.texts import is_text_scrolled, normalize_text


class Detection(NamedTuple):
    """A line in one frame."""

    line: Line
    quad: np.ndarray
    """float64 (4, 2)."""
    patch: np.ndarray
    """uint8 (height, width): its appearance."""
    is_cropped: bool
    """Whether it may continue outside the frame."""


def create_detection(line: Line, frame: GrayFrame, config: TrackingConfig) -> Detection:
    quad = np.array(line.quad, float)
    length, height = measure_polygon(quad)
    ends = (quad[[0, 1]] + quad[[3, 2]]) / 2
    extended_ends = ends + (ends - ends[::-1]) / max(length, 1) * height * config.border_margin
    points = np.concatenate([quad, extended_ends])
    return Detection(line, quad, frame.extract_patch(quad), bool(((points <= 0) | (points >= frame.size)).any()))


class Tracklet:
    """A track under construction. Observations are packed, since an hour of video has many."""

    def __init__(self, index: int, detection: Detection, config: TrackingConfig) -> None:
        self.index = index  # in order of creation
        self._config = config
        self.detection = detection  # the latest
        self.quad = detection.quad  # predicted for the current frame
        self.readings = ReadingPool(config)
        self.times = array("d")
        self.coordinates = array("i")  # 8 for each of `times`
        self.max_length = measure_polygon(detection.quad)[0]
        self.end = 0.0
        self.detected_duration = 0.0
        self.visible_until = 0.0
        self.overlapping: set[Tracklet] = set()  # those that were at its position in some frame

    def update_detection(self, detection: Detection) -> None:
        """Continue with `detection`. If its text has scrolled it counts as cropped, wherever it is in the frame."""
        previous_text = normalize_text(self.detection.line.text)
        is_cropped = detection.is_cropped or is_text_scrolled(
            previous_text, normalize_text(detection.line.text), False, self._config
        )
        self.detection = detection._replace(is_cropped=is_cropped)
        self.quad = detection.quad
        self.max_length = max(self.max_length, measure_polygon(detection.quad)[0])

    def get_reference_line(self) -> Line:
        """Return the reading that the next one should resemble."""
        return self.detection.line if self.detection.is_cropped else self.readings.get_leading_line()

    def get_quad(self, time: float) -> np.ndarray:
        """Return float64 (4, 2): the observation at `time`, which is one of `times`."""
        start = 8 * bisect_left(self.times, time)
        return np.array(self.coordinates[start : start + 8], float).reshape(4, 2)

    def add_observation(self, start: float, end: float) -> None:
        """Record that the latest detection is on screen from `start` to `end` seconds."""
        self.readings.add_line(self.detection.line, self.detection.is_cropped)
        self.times.append(start)
        self.coordinates.extend(value for point in self.detection.line.quad for value in point)
        self.detected_duration += end - start
        self.end = end
        self.visible_until = end
