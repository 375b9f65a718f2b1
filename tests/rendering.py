"""Plain images of text, drawn without the project's synthesizer."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont


def render_image(size, *texts, foreground=(20, 20, 30), background=(235, 232, 225)):
    """Each text is (string, x, y, font size), centered on x and y."""
    image = Image.new("RGB", size, background)
    for text, x, y, points in texts:
        ImageDraw.Draw(image).multiline_text(
            (x, y), text, foreground, ImageFont.load_default(points), "mm", align="center"
        )
    return np.asarray(image)


def render_crop(text, points=40, **colors):
    image = render_image((points * (len(text) + 2), points * (text.count("\n") + 2) * 2), **colors)
    drawn = render_image(image.shape[1::-1], (text, image.shape[1] / 2, len(image) / 2, points), **colors)
    rows, columns = np.nonzero((drawn != image).any(axis=2))
    return drawn[rows.min() - 4 : rows.max() + 5, columns.min() - 4 : columns.max() + 5].copy()


def rotate_image(rgb, degrees):
    return np.asarray(
        Image.fromarray(rgb).rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=tuple(rgb[0, 0]))
    )
