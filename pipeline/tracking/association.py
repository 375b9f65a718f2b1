"""Assigns each frame's lines to tracklets, by predicted position, text and appearance."""

from collections.abc import Sequence
from itertools import count

import cv2
import numpy as np
from rapidfuzz import fuzz, process

from pipeline.result import Line, Track
from pipeline.tracking.config import TrackingConfig
from pipeline.tracking.frames import GrayFrame
from pipeline.tracking.merging import TrackBuilder
from pipeline.tracking.quads import compare_quads, transform_points
from pipeline.tracking.texts import is_text_changed, is_text_scrolled, normalize_text
from pipeline.tracking.tracklet import Detection, Tracklet, create_detection

_BUILD_BATCH_SIZE = 50  # finished tracklets


class Tracker:
    """Follows lines through the sampled frames of one video."""

    def __init__(self, config: TrackingConfig) -> None:
        self._config = config
        self._builder = TrackBuilder(config)
        self._indices = count()
        self._finished: list[Tracklet] = []
        self._active: list[Tracklet] = []
        self._detected: list[Tracklet] = []  # in the current frame
        self._undetected_visible: list[Tracklet] = []
        self._frame: GrayFrame | None = None
        self._last_start = 0.0

    def update_frame(self, time: float, frame: GrayFrame, lines: Sequence[Line]) -> None:
        """Make `frame`, with its `lines`, the current one. Call `record_interval` for the time that it is shown."""
        config = self._config
        min_time = min(time - config.max_gap, self._last_start)  # One missed sample never ends a track.
        self._finished += [tracklet for tracklet in self._active if tracklet.visible_until < min_time]
        if len(self._finished) >= _BUILD_BATCH_SIZE:
            self._builder.add_tracklets(self._finished, time)
            self._finished = []
        self._active = [tracklet for tracklet in self._active if tracklet.visible_until >= min_time]
        detections = [create_detection(line, frame, config) for line in lines]
        motion = self._frame.estimate_motion(frame) if self._frame and self._active else np.eye(2, 3)
        is_visible = self._predict_positions(frame, motion)
        matches: dict[int, int] = {}
        is_overlapping = np.zeros((len(self._active), len(lines)), bool)
        if self._active and lines:
            scores, is_overlapping = self._score_pairs(frame, motion, detections, is_visible)
            matches = _match_greedily(scores)
        self._frame = frame

        self._detected = []
        for line_index, detection in enumerate(detections):
            if line_index in matches:
                tracklet = self._active[matches[line_index]]
                tracklet.update_detection(detection)
            else:
                tracklet = Tracklet(next(self._indices), detection, config)
            self._detected.append(tracklet)
            for other in (self._active[index] for index in np.flatnonzero(is_overlapping[:, line_index])):
                if other is not tracklet:
                    tracklet.overlapping.add(other)
                    other.overlapping.add(tracklet)
        # A tracklet whose position now holds another line is superseded, however similar the two look.
        is_visible &= ~is_overlapping.any(axis=1)
        self._undetected_visible = [self._active[index] for index in np.flatnonzero(is_visible)]
        self._active += [tracklet for index, tracklet in enumerate(self._detected) if index not in matches]

    def record_interval(self, start: float, end: float) -> None:
        """Record that the current frame's content is on screen from `start` to `end` seconds."""
        self._last_start = start
        for tracklet in self._detected:
            tracklet.add_observation(start, end)
        for tracklet in self._undetected_visible:
            tracklet.visible_until = end

    def finish_tracks(self, duration: float) -> tuple[Track, ...]:
        """Return all tracks, at the end of a video of `duration` seconds."""
        self._builder.add_tracklets(self._finished + self._active, duration)
        return self._builder.get_tracks()

    def _predict_positions(self, frame: GrayFrame, motion: np.ndarray) -> np.ndarray:
        """Move the active tracklets by `motion`. Return bool (active_count,): the patch is still visible."""
        is_visible = np.zeros(len(self._active), bool)
        for index, tracklet in enumerate(self._active):
            moved = transform_points(tracklet.quad, motion)
            # A caption stays in position while the camera moves.
            found = self._locate_patch(frame, tracklet.detection, (moved, tracklet.quad))
            is_visible[index] = found is not None
            tracklet.quad = moved if found is None else found
        return is_visible

    def _locate_patch(self, frame: GrayFrame, detection: Detection, quads: Sequence[np.ndarray]) -> np.ndarray | None:
        """Return the first of `quads` that shows the detection's patch. An unread line is also searched for nearby."""
        for quad in quads:
            if self._is_patch_visible(frame, detection.patch, quad):
                return quad
        for quad in quads if detection.line.text is None else ():
            correlation, found = frame.search_patch(detection.patch, quad, self._config.search_range)
            if correlation >= self._config.min_search_correlation:
                return found
        return None

    def _score_pairs(
        self, frame: GrayFrame, motion: np.ndarray, detections: Sequence[Detection], is_visible: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return float64 scores, 0 where no match is allowed, and bool overlaps; both (active_count, line_count)."""
        config = self._config
        predicted = np.array([tracklet.quad for tracklet in self._active])
        quads = np.array([detection.quad for detection in detections])
        overlap, iou, height_overlap, height_ratio = compare_quads(predicted, quads)
        distance = np.linalg.norm(predicted.mean(axis=1)[:, None] - quads.mean(axis=1), axis=2) / frame.size.max()
        reference_lines = [tracklet.get_reference_line() for tracklet in self._active]
        reference_texts = [normalize_text(line.text) for line in reference_lines]
        texts = [normalize_text(detection.line.text) for detection in detections]
        is_read = np.outer(list(map(bool, reference_texts)), list(map(bool, texts)))
        similarity = is_read * process.cdist(reference_texts, texts, scorer=fuzz.ratio) / 100
        is_overlapping = (overlap >= config.min_overlap) & (height_overlap >= config.min_height_overlap)
        # In repetitive content, such as a scrolling list, a similar line may have taken a tracklet's position.
        may_have_moved = (~is_visible | is_overlapping.any(axis=1))[:, None] & (height_ratio <= config.max_height_ratio)
        is_long = np.array([len(text) >= config.min_distant_length for text in texts])
        is_near = distance <= config.max_distance
        is_similar = similarity >= config.min_distant_similarity
        is_candidate = is_overlapping | (may_have_moved & np.where(is_read, is_similar & (is_long | is_near), is_near))

        scores = np.zeros(overlap.shape)
        for index, line_index in np.argwhere(is_candidate):
            pair = index, line_index
            tracklet = self._active[index]
            detection = detections[line_index]
            lines = reference_lines[index], detection.line
            is_cropped = tracklet.detection.is_cropped or detection.is_cropped
            if is_overlapping[pair] and is_text_scrolled(reference_texts[index], texts[line_index], is_cropped, config):
                is_match = tracklet.readings.has_capacity()
            elif is_text_changed(*lines, config.change_confidence):
                is_match = False
            elif not is_overlapping[pair]:
                is_match = is_read[pair] or self._is_patch_visible(frame, tracklet.detection.patch, detection.quad)
            elif is_visible[index] or self._is_same_content(frame, motion, tracklet, detection):
                is_match = not is_read[pair] or iou[pair] >= config.min_overlap or _is_part(*lines, config)
            elif is_cropped:
                is_match = _is_part(*lines, config)
            else:  # The pixels differ, as when one subtitle follows another.
                is_match = is_similar[pair] and not is_text_changed(*lines, config.change_confidence, any)
            scores[pair] = is_match * (1 + iou[pair] + similarity[pair] - distance[pair])
        return scores, is_overlapping

    def _is_same_content(self, frame: GrayFrame, motion: np.ndarray, tracklet: Tracklet, detection: Detection) -> bool:
        """Return whether `detection` looks like `tracklet`, or is a part of it that the previous frame showed."""
        assert self._frame
        previous_quad = transform_points(detection.quad, cv2.invertAffineTransform(motion))
        return self._is_patch_visible(frame, tracklet.detection.patch, detection.quad) or (
            tracklet.end > self._last_start and self._is_patch_visible(self._frame, detection.patch, previous_quad)
        )

    def _is_patch_visible(self, frame: GrayFrame, patch: np.ndarray, quad: np.ndarray) -> bool:
        return frame.search_patch(patch, quad, self._config.jitter_range)[0] >= self._config.min_correlation


def _is_part(first: Line, second: Line, config: TrackingConfig) -> bool:
    """Return whether the shorter text resembles a part of the longer."""
    return fuzz.partial_ratio(normalize_text(first.text), normalize_text(second.text)) >= 100 * config.min_similarity


def _match_greedily(scores: np.ndarray) -> dict[int, int]:
    """Return a row index by column index, taking the positive `scores` in descending order."""
    matches: dict[int, int] = {}
    matched_rows = set()
    for row, column in sorted(np.argwhere(scores > 0).tolist(), key=lambda pair: -scores[pair[0], pair[1]]):
        if column not in matches and row not in matched_rows:
            matches[column] = row
            matched_rows.add(row)
    return matches
