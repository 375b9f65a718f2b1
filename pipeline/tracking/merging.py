"""Turns tracklets into tracks: merges the duplicates of one line, and drops transient false detections."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np
from rapidfuzz import fuzz

from ocrbase.geometry import get_axes, get_direction
from pipeline.result import Observation, Track
from pipeline.tracking.config import TrackingConfig
from pipeline.tracking.consensus import Consensus
from pipeline.tracking.quads import compare_quads
from pipeline.tracking.texts import is_text_changed, normalize_text
from pipeline.tracking.tracklet import Tracklet


class TrackBuilder:
    """Converts tracklets as they finish, so that a long video's readings and patches are not all held at once."""

    def __init__(self, config: TrackingConfig) -> None:
        self._config = config
        self._pending: dict[Tracklet, Consensus] = {}
        self._tracks: dict[int, Track] = {}  # by the index of the first tracklet

    def add_tracklets(self, finished: Sequence[Tracklet], duration: float) -> None:
        """Add tracklets that finished in the first `duration` seconds of the video."""
        config = self._config
        self._pending |= {tracklet: tracklet.readings.compute_consensus() for tracklet in finished}
        for group in self._group_duplicates(duration):
            if all(other in self._pending for tracklet in group for other in tracklet.overlapping):
                if _is_reliable(group[0], self._pending[group[0]], duration, config):
                    self._tracks[min(tracklet.index for tracklet in group)] = _build_track(group)
                for tracklet in group:
                    del self._pending[tracklet]
                    for other in tracklet.overlapping:
                        other.overlapping.remove(tracklet)

    def get_tracks(self) -> tuple[Track, ...]:
        """Return the tracks by start time, and in reading order within a frame."""
        return tuple(self._tracks[index] for index in sorted(self._tracks))

    def _group_duplicates(self, duration: float) -> list[list[Tracklet]]:
        """Return the pending tracklets, grouped by line. The first of each group has the most support."""
        consensus = self._pending
        ranks = {
            tracklet: (-tracklet.detected_duration * item.confidence * max(len(item.text), 1), tracklet.index)
            for tracklet, item in consensus.items()
        }
        groups: dict[Tracklet, list[Tracklet]] = {}
        for tracklet in sorted(ranks, key=ranks.__getitem__):
            parents = (
                other
                for other in sorted(filter(groups.__contains__, tracklet.overlapping), key=ranks.__getitem__)
                if _is_reliable(other, consensus[other], duration, self._config)
                and _is_duplicate(tracklet, other, consensus, self._config)
            )
            groups.setdefault(next(parents, tracklet), []).append(tracklet)
        return list(groups.values())


def _is_reliable(tracklet: Tracklet, consensus: Consensus, duration: float, config: TrackingConfig) -> bool:
    is_lasting = tracklet.detected_duration >= min(config.min_duration, duration / 2)
    return is_lasting or consensus.confidence >= config.transient_confidence


def _is_duplicate(
    tracklet: Tracklet, parent: Tracklet, consensus: dict[Tracklet, Consensus], config: TrackingConfig
) -> bool:
    """Return whether `tracklet` is a fragment or a misreading of the overlapping, better supported `parent`."""
    text = normalize_text(consensus[tracklet].text)
    parent_text = normalize_text(consensus[parent].text)
    is_transient = tracklet.detected_duration < config.min_duration <= parent.detected_duration
    is_concurrent = tracklet.times[0] < parent.end and parent.times[0] < tracklet.end
    shared_times = _find_shared_times(tracklet, parent)
    if shared_times and not _is_split_line(tracklet, parent, min(shared_times), config):
        return False
    if not text or not parent_text:
        return is_concurrent and len(shared_times) < len(parent.times) / 2
    if is_concurrent and text in parent_text:
        return True
    lines = tracklet.readings.get_leading_line(), parent.readings.get_leading_line()
    is_similar = fuzz.ratio(text, parent_text) >= 100 * config.min_containment
    is_uncertain = consensus[tracklet].confidence < config.transient_confidence
    if is_text_changed(*lines, config.change_confidence):
        # Two readings that alternate are one line; two that share a frame, or follow each other, are not.
        return is_similar and is_concurrent and not shared_times
    is_contained = fuzz.partial_ratio(text, parent_text) >= 100 * config.min_containment
    if is_concurrent:
        return is_contained or is_uncertain
    return text == parent_text or (is_contained and is_transient and (is_similar or is_uncertain))


def _is_split_line(first: Tracklet, second: Tracklet, time: float, config: TrackingConfig) -> bool:
    """Return whether their observations at `time` are collinear, and together no longer than either has ever been."""
    quads = np.array([first.get_quad(time), second.get_quad(time)])
    _, _, height_overlap, _ = compare_quads(quads[:1], quads[1:])
    length = np.ptp(quads @ get_axes(get_direction(quads[0]))[0])
    max_length = max(first.max_length, second.max_length)
    return height_overlap.item() >= config.min_height_overlap and length <= config.max_split_length * max_length


def _find_shared_times(first: Tracklet, second: Tracklet) -> set[float]:
    """Return the times of `first`'s observations at which `second` has one too."""
    start = bisect_left(second.times, first.times[0])
    return set(first.times).intersection(second.times[start : bisect_right(second.times, first.times[-1])])


def _build_track(group: list[Tracklet]) -> Track:
    """Return the track of `group[0]`. The others add observations in the frames where it has none."""
    pool = group[0].readings
    for tracklet in group[1:]:
        if not _find_shared_times(tracklet, group[0]):
            pool.add_pool(tracklet.readings)
    consensus = pool.compute_consensus()
    times, indices = np.unique(np.concatenate([tracklet.times for tracklet in group]), return_index=True)
    quads = np.concatenate([tracklet.coordinates for tracklet in group]).reshape(-1, 4, 2)[indices]
    is_read = group[0].detection.line.text is not None
    return Track(
        text=consensus.text if is_read else None,
        confidence=consensus.confidence,
        start=times[0],
        end=max(tracklet.end for tracklet in group),
        observations=tuple(map(Observation, times, quads)),
        script=consensus.script,
    )
