"""Video input: identifies a video by its signature, and samples its upright frames with PyAV.

Importing this module loads neither PyAV nor NumPy, so a batch's parent process can call `is_video`.
"""

from __future__ import annotations

import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from pipeline.extras import MissingExtraError, import_extra
from pipeline.input.header import Encoded, ImageError, check_size, get_source_name

if TYPE_CHECKING:
    import numpy as np

DEFAULT_FPS = 4.0
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi"),
    *(".mpg", ".mpeg", ".mts", ".m2ts", ".flv", ".wmv", ".ogv"),
)

# Signatures by FFmpeg demuxer. The demuxer is always named, so FFmpeg never opens a playlist's files or URLs.
_SIGNATURES = {
    "mp4": rb"....(ftyp|moov|mdat|wide)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "avi": rb"RIFF....AVI ",
    "flv": rb"FLV\x01",
    "mpeg": rb"\x00\x00\x01\xba",
    "mpegts": rb"(?!GIF8)(G.{187}){5}|(....G.{187}){5}",
    "asf": rb"\x30\x26\xb2\x75",
    "ogg": rb"OggS",
}
SIGNATURE_LENGTH = 1024
_IMAGE_BRANDS = re.compile(rb"mif1|msf1|avi[fs]|hei[cxms]|crx ")  # HEIC, AVIF and CR3 share MP4's container
_BUFFER_SIZE = 1 << 18

# All in seconds.
_TIMESTAMP_TOLERANCE = 1e-3  # Matroska rounds timestamps to milliseconds
_DURATION_TOLERANCE = 0.3  # a file that ends this much before its declared duration is truncated
_MAX_BACKWARD_STEP = 1.0  # a larger one is a timestamp discontinuity, as in concatenated recordings
_DEFAULT_FRAME_DURATION = 1 / 25


class VideoFrame(NamedTuple):
    time: float
    """Seconds from the start of the video."""
    pixels: np.ndarray
    """uint8 (height, width, 3), upright RGB."""


def is_video(source: object) -> bool:
    """Return whether `source`, a path to a regular file or a file's bytes, has a video container's signature."""
    if isinstance(source, bytes | bytearray | memoryview):
        return _identify_container(bytes(source[:SIGNATURE_LENGTH])) is not None
    try:
        if not isinstance(source, str | os.PathLike) or not Path(source).is_file():
            return False
        with Path(source).open("rb") as file:
            return is_video(file.read(SIGNATURE_LENGTH))
    except (OSError, ValueError):
        return False


@contextmanager
def open_video(source: Encoded, threads: int = 1) -> Iterator[VideoDecoder]:
    """Open a path, bytes or a binary file. Raise `ImageError` unless it has a decodable video frame."""
    with ExitStack() as stack:
        try:
            file = _open_file(source, stack)
            demuxer = _identify_container(file.read(SIGNATURE_LENGTH))
            if demuxer is None:
                raise ImageError("not a video in a supported format" if file.tell() else "the file is empty")
            file.seek(0)
            decoder = VideoDecoder(stack.enter_context(_open_container(file, demuxer)), demuxer, threads)
        except (ImageError, MissingExtraError, OSError) as error:
            reason = getattr(error, "reason", None) or getattr(error, "strerror", None) or str(error)
            raise ImageError(reason, get_source_name(source)) from error
        yield decoder


class VideoDecoder:
    """Decodes the main video stream of a PyAV container, once.

    Attributes:
        width, height: the size of a frame as a player shows it.
        declared_duration: the duration in the file's header, in seconds, if it has one.
        duration: the end of the last frame decoded so far, in seconds.
        error: the truncation or damage found so far, if any.
    """

    def __init__(self, container: Any, demuxer: str, threads: int) -> None:
        import av

        self._container = container
        self._demuxer = demuxer
        self._stream = container.streams.best("video")
        if self._stream is None or self._stream.disposition & av.stream.Disposition.attached_pic:
            raise ImageError("the file has no video stream")
        if self._stream.codec_context is None:
            raise ImageError("the video's codec is not supported")
        self._stream.codec_context.thread_type = "AUTO"
        self._stream.codec_context.thread_count = threads
        self._reformatter = av.video.reformatter.VideoReformatter()
        self._start_time = (container.start_time or 0) / av.time_base
        self.declared_duration = container.duration / av.time_base if container.duration else None
        self.duration = 0.0
        self.error: str | None = None

        self._frames = self._decode_frames()
        first = next(self._frames, None)
        if first is None:
            raise ImageError(self.error or "the video has no decodable frame")
        self._current = first
        frame = first[1]
        self._stored_size = (max(round(frame.width * (self._stream.sample_aspect_ratio or 1)), 1), frame.height)
        check_size(*self._stored_size)
        self._is_transposed, self._x_step, self._y_step = _read_orientation(frame)
        self.width, self.height = self._stored_size[:: -1 if self._is_transposed else 1]

    def sample_frames(self, fps: float) -> Iterator[VideoFrame]:
        """Yield the first frame, and the frame on screen at each multiple of 1 / `fps` seconds, each at most once."""
        sample_time = 0.0
        while True:
            time, frame = self._current
            following = next(self._frames, None)
            end = (following[0] if following else self.duration) - _TIMESTAMP_TOLERANCE
            if sample_time < end or not sample_time:
                yield VideoFrame(time, self._convert_frame(frame))
                sample_time = max(math.ceil(end * fps), 1) / fps
            if following is None:
                return
            self._current = following

    def _convert_frame(self, frame: Any) -> np.ndarray:
        import cv2

        width, height = self._stored_size
        pixels = self._reformatter.reformat(frame, width, height, "rgb24", threads=1).to_ndarray()
        if self._is_transposed:
            pixels = cv2.transpose(pixels)
        if self._x_step < 0:
            pixels = cv2.flip(pixels, 1)
        return cv2.flip(pixels, 0) if self._y_step < 0 else pixels

    def _decode_frames(self) -> Iterator[tuple[float, Any]]:
        """Yield each frame with its time, which never decreases, and keep `duration` current."""
        rate = self._stream.guessed_rate
        default_duration = float(1 / rate) if rate else _DEFAULT_FRAME_DURATION
        time_base = float(self._stream.time_base)
        # AVI stores no presentation timestamps. Its decoding timestamps are in order, but start late.
        is_avi = self._demuxer == "avi"
        offset = None if is_avi else -self._start_time
        time = 0.0
        for packet in self._demux_packets():
            for frame in self._decode_packet(packet):
                ticks = frame.dts if is_avi else frame.pts
                if offset is None:
                    offset = -(ticks or 0) * time_base
                timestamp = self.duration if ticks is None else ticks * time_base + offset
                if timestamp < time - _MAX_BACKWARD_STEP:
                    offset += self.duration - timestamp
                    timestamp = self.duration
                time = max(time, timestamp)
                self.duration = time + (frame.duration * time_base or default_duration)
                if frame.is_corrupt:
                    self._record_damage("a frame is incomplete")
                yield time, frame

    def _decode_packet(self, packet: Any) -> list[Any]:
        """Return the frames that `packet` completes; None flushes the decoder."""
        import av

        try:
            return self._stream.codec_context.decode(packet)
        except av.FFmpegError as error:
            if self.duration:  # A recording may start between two keyframes, which is no damage.
                self._record_damage(error.strerror)
            return []

    def _demux_packets(self) -> Iterator[Any]:
        """Yield the video stream's packets and then None, and check the file's length against its header."""
        import av

        end_time = 0.0  # over all streams, since the declared duration includes audio
        packet_count = 0
        try:
            for packet in self._container.demux():
                timestamp = packet.dts if packet.pts is None else packet.pts
                if timestamp is not None:
                    end_time = max(end_time, float((timestamp + (packet.duration or 0)) * packet.time_base))
                if packet.size and packet.stream.index == self._stream.index:
                    packet_count += 1
                    if packet.is_corrupt:
                        self._record_damage("a packet is incomplete")
                    yield packet
        except (av.FFmpegError, OSError) as error:
            self._record_damage(error.strerror)
        except IndexError:  # PyAV's final flush fails if a stream was added after the header, as MPEG-TS allows.
            pass
        yield None
        self._check_length(end_time, packet_count)

    def _check_length(self, end_time: float, packet_count: int) -> None:
        """Set `error` if the packets end early. MPEG-TS, MPEG-PS and Ogg declare no length."""
        expected_end = self.declared_duration or 0.0
        if self._demuxer == "avi":  # FFmpeg scales an AVI's duration to the file's size.
            expected_end = float(self._stream.frames * self._stream.time_base)
        if self._demuxer == "mp4":
            is_truncated = packet_count < sum(entry.size > 0 for entry in self._stream.index_entries)
        else:
            is_declared = self._demuxer in ("avi", "matroska", "flv", "asf")
            is_truncated = is_declared and end_time < expected_end - _DURATION_TOLERANCE
        if is_truncated:
            self.error = f"truncated video: it ends at {self.duration:.1f} s of {expected_end:.1f} s"

    def _record_damage(self, cause: str | None) -> None:
        self.error = self.error or f"damaged or truncated video at {self.duration:.1f} s ({cause})"


def _identify_container(header: bytes) -> str | None:
    """Return the name of FFmpeg's demuxer for a file that starts with `header`, or None if it is no video."""
    if header[4:8] == b"ftyp" and _IMAGE_BRANDS.search(header[: int.from_bytes(header[:4])]):
        return None
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, header, re.DOTALL)), None)


def _open_file(source: Encoded, stack: ExitStack) -> IO[bytes]:
    """Return `source` as a seekable file at offset 0. Only bytes and pipes are held in memory."""
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if isinstance(source, str | os.PathLike):
        return _open_file(stack.enter_context(Path(source).open("rb")), stack)
    if not hasattr(source, "read") or isinstance(source, io.TextIOBase):
        raise ImageError(f"expected a path, bytes or a binary file, not {type(source).__name__}")
    return source if source.seekable() and not source.tell() else io.BytesIO(source.read())


def _open_container(file: IO[bytes], demuxer: str) -> Any:
    av = import_extra("av", "video")
    try:
        return av.open(file, "r", format=demuxer, buffer_size=_BUFFER_SIZE)
    except av.FFmpegError as error:
        raise ImageError(f"damaged or truncated video: its header or index is unreadable ({error.strerror})") from error


def _read_orientation(frame: Any) -> tuple[bool, int, int]:
    """Return whether the frame's display matrix transposes it, and then the signs of the x and y axes."""
    side_data = frame.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return False, 1, 1
    x_to_x, x_to_y, _, y_to_x, y_to_y = memoryview(bytes(side_data)).cast("i")[:5]
    return (True, y_to_x, x_to_y) if abs(x_to_y) > abs(x_to_x) else (False, x_to_x, y_to_y)
