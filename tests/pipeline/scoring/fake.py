from dataclasses import replace

import numpy as np
from PIL import Image

from pipeline.result import Line, Reading, Result, Word


class BrightPatchReader:
    """Detects an image's only bright patch and reads it as "<b>". Reads a crop as its own size."""

    def __init__(self, **options):
        pass

    def detect(self, image, mask=False, crops=False, text=None):
        is_bright = image.pixels[..., 0] > 127
        left, top, right, bottom = Image.fromarray(is_bright).getbbox()
        quad = (left, top), (right, top), (right, bottom), (left, bottom)
        line = Line(quad, 0.9, [Word(quad, 0.9, text)], "regions", text)
        result = Result(*is_bright.shape[::-1], [line], image.name, orientation=image.orientation)
        return replace(result, mask=is_bright * np.uint8(255)) if mask else result

    def run(self, image, **options):
        return self.detect(image, text="<b>", **options)

    def read(self, image):
        return Reading("{1}x{0}".format(*image.pixels.shape), 0.7)
