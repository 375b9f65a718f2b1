"""`Reader.track`, with the default models."""

import math

import numpy as np
import pytest

from pipeline import Reader
from pipeline.result import Result
from pipeline.tracking import track_video
from tests.pipeline.videos import render_frame, write_video


@pytest.fixture(scope="module")
def video_path(tmp_path_factory):
    frames = [render_frame(("Fresh bread", 30 + 15 * index, 40)) for index in range(4)]
    frames += [render_frame(("PLATFORM 4", 60, 110))] * 8
    path = tmp_path_factory.mktemp("video") / "rotated.mp4"
    stored = [np.rot90(frame) for frame in frames]
    return write_video(path, stored, configure=lambda stream: stream.set_display_rotation(-90))


def test_reports_each_sign_once_whatever_the_thread_count(video_path):
    progress = []
    result = Reader().track(video_path, on_progress=lambda *values: progress.append(values))
    assert (result.image, result.width, result.height, result.duration) == (video_path, 320, 192, 3)
    assert [(track.text, track.start, track.end, len(track.observations)) for track in result.tracks] == [
        ("Fresh bread", 0, 1, 4),
        ("PLATFORM 4", 1, 3, 8),
    ]
    assert [item.quad[0][0] for item in result.tracks[0].observations] == pytest.approx([31, 46, 61, 76], abs=5)
    assert progress == [(index / 4, 3) for index in range(12)]
    assert track_video(video_path, Reader().run, threads=1) == result


def test_detect_only_has_no_text(video_path):
    tracks = Reader().track(video_path, 2, detect_only=True).tracks
    assert [(track.text, track.start, len(track.observations)) for track in tracks] == [(None, 0, 2), (None, 1, 4)]


def test_unchanged_frames_are_not_read(video_path):
    frames = []

    def read_frame(pixels):
        frames.append(pixels)
        return Result(320, 192, ())

    assert track_video(video_path, read_frame, threads=2).tracks == ()
    assert len(frames) == 5


@pytest.mark.parametrize("fps", [0, -1, math.inf, math.nan])
def test_rejects_invalid_fps(video_path, fps):
    with pytest.raises(ValueError, match="fps must be"):
        Reader().track(video_path, fps)
