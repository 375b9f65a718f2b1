"""Follows lines of text through a video: samples frames, reads those that changed, and links their lines in time."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from pipeline.input.header import Encoded, get_source_name
from pipeline.input.video import DEFAULT_FPS, VideoFrame, open_video
from pipeline.result import Line, Result, VideoResult
from pipeline.tracking.association import Tracker
from pipeline.tracking.config import TrackingConfig
from pipeline.tracking.frames import ChangeDetector, GrayFrame

FrameReader = Callable[[np.ndarray], Result]
"""Takes uint8 (height, width, 3) RGB pixels, as `Reader.run` and `Reader.detect` do."""
ProgressCallback = Callable[[float, float | None], None]
"""Takes the seconds done, and the video's declared duration if it has one."""

_MAX_FRAME_THREADS = 8  # each holds a frame's working memory, and more would only wait for the GIL


class FrameContent(NamedTuple):
    frame: GrayFrame
    lines: Sequence[Line]


def track_video(
    source: Encoded,
    read_frame: FrameReader,
    *,
    fps: float = DEFAULT_FPS,
    threads: int = 1,
    on_progress: ProgressCallback | None = None,
    config: TrackingConfig | None = None,
) -> VideoResult:
    """Return the tracks of a video, sampled `fps` times a second. `read_frame` is called from `threads` threads.

    Raises `ImageError` if no frame can be decoded. Later damage sets the result's `error` instead.
    """
    if not 0 < fps < math.inf:
        raise ValueError(f"fps must be a finite number above 0, not {fps}")
    config = config or TrackingConfig()
    tracker = Tracker(config)
    with open_video(source, threads) as video:
        start = None
        for time, content in _read_frames(video.sample_frames(fps), read_frame, threads, config):
            if start is not None:
                tracker.record_interval(start, time)
            if content is not None:
                tracker.update_frame(time, *content)
            start = time
            if on_progress:
                on_progress(time, video.declared_duration)
        tracker.record_interval(start or 0.0, video.duration)
    tracks = tracker.finish_tracks(video.duration)
    return VideoResult(video.width, video.height, video.duration, tracks, get_source_name(source), video.error)


def _read_frames(
    frames: Iterable[VideoFrame], read_frame: FrameReader, threads: int, config: TrackingConfig
) -> Iterator[tuple[float, FrameContent | None]]:
    """Yield each frame's time and content in order; the content is None if the frame has not changed."""

    def read_content(pixels: np.ndarray) -> FrameContent:
        return FrameContent(GrayFrame(pixels), read_frame(pixels).lines)

    threads = min(threads, _MAX_FRAME_THREADS)
    change_detector = ChangeDetector(config.change_threshold)
    pending: deque[tuple[float, Future[FrameContent] | None]] = deque()
    with ThreadPoolExecutor(threads) as executor:
        for time, pixels in frames:
            is_changed = change_detector.check_changed(pixels)
            pending.append((time, executor.submit(read_content, pixels) if is_changed else None))
            # One thread means one core, so decoding then waits for reading.
            while len(pending) > (threads if threads > 1 else 0):
                time, future = pending.popleft()
                yield time, future.result() if future else None
        for time, future in pending:
            yield time, future.result() if future else None
