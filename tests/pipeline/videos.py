"""Renders text and encodes small videos for tests."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

FRAME_SIZE = (320, 192)
FONT = ImageFont.load_default(26)


def render_frame(*labels, size=FRAME_SIZE):
    """Return uint8 (height, width, 3). Each label is (text, left, top)."""
    image = Image.new("RGB", size, (235, 232, 225))
    for text, left, top in labels:
        ImageDraw.Draw(image).text((left, top), text, (20, 20, 30), FONT)
    return np.asarray(image)


def write_video(path, frames, frame_rate=4, *, times=None, codec="libx264", options=None, configure=None):
    """Encode `frames` at `frame_rate`, or at `times` in seconds. `configure` takes the stream before encoding."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, frame_rate)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.thread_count = 1
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
            stream.codec_context.max_b_frames = 0
        if configure:
            configure(stream)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            if times:
                frame.pts = round(1000 * times[index])
                frame.time_base = Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return str(path)
