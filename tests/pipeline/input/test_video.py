"""Video identification, sampling, orientation and damage."""

import io
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from pipeline import ImageError
from pipeline.input.video import is_video, open_video
from tests.pipeline.videos import write_video

CONTAINERS = [
    ("mp4", "libx264"),
    ("mov", "mpeg4"),
    ("mkv", "libx264"),
    ("webm", "libvpx-vp9"),
    ("avi", "mpeg4"),
    ("avi", "libx264"),
    ("ts", "libx264"),
    ("m2ts", "libx264"),
    ("flv", "flv"),
    ("mpg", "mpeg2video"),
    ("wmv", "wmv2"),
]


def create_frames(count, noise=0):
    """Return frames whose mean level is 20 + 4 × their index."""
    rng = np.random.default_rng(0)
    return [np.uint8(20 + 4 * index + rng.integers(-noise, noise + 1, (48, 64, 3))) for index in range(count)]


def sample_video(source, fps=4):
    with open_video(source) as video:
        return video, list(video.sample_frames(fps))


def get_indices(frames):
    return [round((frame.pixels.mean() - 19) / 4) for frame in frames]


@pytest.mark.parametrize(("suffix", "codec"), CONTAINERS)
def test_samples_the_frame_on_screen_in_every_container(tmp_path, suffix, codec):
    path = write_video(tmp_path / f"clip.{suffix}", create_frames(50), 25, codec=codec)
    video, frames = sample_video(path)
    assert is_video(path)
    assert (video.width, video.height, video.error) == (64, 48, None)
    assert video.duration == pytest.approx(2, abs=0.05)
    assert [frame.time for frame in frames] == pytest.approx([0, 0.24, 0.48, 0.72, 1, 1.24, 1.48, 1.72], abs=0.041)
    assert get_indices(frames) == pytest.approx([0, 6, 12, 18, 25, 31, 37, 43], abs=1)


def test_fps_above_the_frame_rate_yields_each_frame_once(tmp_path):
    _, frames = sample_video(write_video(tmp_path / "clip.mkv", create_frames(9), 30), fps=1000)
    assert get_indices(frames) == list(range(9))


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_variable_frame_rate_keeps_a_frame_that_is_held(tmp_path, suffix):
    path = write_video(tmp_path / f"clip.{suffix}", create_frames(6), times=[0, 0.05, 1, 1.05, 9, 9.5])
    video, frames = sample_video(path)
    assert [frame.time for frame in frames] == pytest.approx([0, 0.05, 1, 1.05, 9, 9.5])
    assert video.error is None


def test_times_continue_across_concatenated_recordings(tmp_path):
    data = Path(write_video(tmp_path / "clip.ts", create_frames(20), 10)).read_bytes()
    video, frames = sample_video(data + data, fps=1)
    assert [frame.time for frame in frames] == pytest.approx([0, 1, 2, 3])
    assert video.duration == pytest.approx(4)


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_obeys_the_display_matrix(tmp_path, degrees, is_mirrored):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[:16, :32] = 255
    path = write_video(
        tmp_path / "clip.mp4", [stored], configure=lambda stream: stream.set_display_rotation(degrees, is_mirrored)
    )
    expected = np.rot90(stored, degrees // 90)[:, :: -1 if is_mirrored else 1]
    video, [frame] = sample_video(path)
    assert (video.height, video.width) == expected.shape[:2]
    np.testing.assert_array_equal(frame.pixels > 128, expected > 128)


def test_obeys_the_sample_aspect_ratio(tmp_path):
    def configure(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    _, [frame] = sample_video(write_video(tmp_path / "clip.mp4", create_frames(1), configure=configure))
    assert frame.pixels.shape == (48, 96, 3)


@pytest.mark.parametrize(("suffix", "codec"), [("mp4", "libx264"), ("mkv", "libx264"), ("avi", "mpeg4")])
@pytest.mark.parametrize("fraction", [0.7, 0.8])
def test_truncated_file_gives_its_frames_and_an_error(tmp_path, suffix, codec, fraction):
    options = {"movflags": "faststart"} if suffix == "mp4" else None
    path = write_video(tmp_path / f"clip.{suffix}", create_frames(50, noise=19), 10, codec=codec, options=options)
    data = Path(path).read_bytes()
    video, frames = sample_video(data[: int(fraction * len(data))])
    assert "truncated" in video.error
    assert 4 <= len(frames) < 20
    assert video.duration < 4.8


def test_longer_audio_is_not_truncation(tmp_path):
    with av.open(str(tmp_path / "clip.mkv"), "w") as container:
        stream = container.add_stream("mpeg4", 10)
        audio = container.add_stream("pcm_s16le", 8000, layout="mono")
        container.mux(stream.encode(av.VideoFrame.from_ndarray(create_frames(1)[0], "rgb24")) + stream.encode())
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 16000), np.int16), "s16", "mono")
        silence.sample_rate = 8000
        silence.pts = 0
        container.mux(audio.encode(silence) + audio.encode())
    video, frames = sample_video(tmp_path / "clip.mkv")
    assert (len(frames), video.error) == (1, None)


def test_paths_bytes_and_files_give_the_same_frames(tmp_path):
    path = Path(write_video(tmp_path / "a:b.mp4", create_frames(4)))
    with path.open("rb") as file:
        indices = [get_indices(sample_video(source)[1]) for source in (path, path.read_bytes(), file)]
    assert indices == [[0, 1, 2, 3]] * 3


def test_unreadable_sources_name_the_cause(tmp_path):
    data = Path(write_video(tmp_path / "clip.mp4", create_frames(20, noise=19))).read_bytes()
    for source, message in [
        (data[: len(data) // 2], "index is unreadable"),
        (b"", "empty"),
        (b"#EXTM3U\nclip.mp4\n", "not a video"),
        (tmp_path / "missing.mp4", "missing.mp4: No such file"),
        (np.zeros((4, 4)), "expected a path"),
    ]:
        with pytest.raises(ImageError, match=message):
            sample_video(source)


def test_missing_pyav_gives_the_install_command(tmp_path, monkeypatch):
    path = write_video(tmp_path / "clip.mp4", create_frames(1))
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(ImageError, match=r"pip install .*\[video\]"):
        sample_video(path)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "GIF", "WEBP", "AVIF", "TIFF"])
def test_images_are_not_videos(image_format):
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, image_format)
    assert not is_video(file.getvalue())


def test_heic_and_missing_files_are_not_videos(tmp_path):
    heic_path = next(Path(__file__).parents[1].rglob("*.heic"))
    assert not any(map(is_video, (heic_path, tmp_path, tmp_path / "missing.mp4", "a\0b", None)))


def test_mp4_cut_between_two_packets_is_truncated(tmp_path):
    path = write_video(tmp_path / "clip.mp4", create_frames(50), 25, options={"movflags": "faststart"})
    with av.open(path) as container:
        last_offset = max(packet.pos for packet in container.demux() if packet.size)
    assert "truncated" in sample_video(Path(path).read_bytes()[:last_offset])[0].error


def test_mp4_trimmed_by_an_edit_list_is_whole(tmp_path):
    path = write_video(tmp_path / "clip.mp4", create_frames(50), 25)
    with av.open(path) as source, av.open(str(tmp_path / "trimmed.mp4"), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.pts -= round(1 / packet.time_base)
                packet.dts -= round(1 / packet.time_base)
                packet.stream = stream
                target.mux(packet)
    video, frames = sample_video(tmp_path / "trimmed.mp4")
    assert video.error is None
    assert get_indices(frames) == pytest.approx([25, 31, 37, 43], abs=1)
