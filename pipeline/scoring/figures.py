"""The gallery's figures: one image each, with its errors drawn or listed."""

import base64
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np
from PIL import Image, ImageColor

from evaluation.datasets import Item, Sample, read_mask
from evaluation.evaluator import Evaluation, join_texts
from evaluation.protocols import match_boxes
from evaluation.protocols.scripts import identify_script
from evaluation.protocols.text import split_words
from pipeline.input.header import ImageError
from pipeline.scoring.images import crop_bounding_box, load_stored_pixels

PIXEL_COLORS = {"hit": "#19d36b", "miss": "#ffb000", "false alarm": "#ff2d95", "don't-care": "#7f9cc0"}
BOX_COLORS = {"ground truth": "#ffffff", **PIXEL_COLORS}

_MAX_THUMBNAIL_SIDE = 800
_MAX_LISTED_WORDS = 12
_MIN_HIT_CREDIT = 0.5  # for protocols with fractional credit
# The language selects the regional form of Han characters.
_LANGUAGE_TAGS = {"Chinese": "zh", "Japanese": "ja", "Korean": "ko"}


def render_word_figure(evaluation: Evaluation, sample: Sample) -> str:
    pixels = _load_pixels(sample)
    if pixels is not None and sample.items:
        pixels = crop_bounding_box(pixels, sample.items[0].polygon)
    expected = _quote_words([sample.text or ""], sample)
    predicted = _quote_words([evaluation.get_prediction(sample).text or ""], sample)
    return _render_figure(sample, pixels, (3, 1), "", f"<br>expected {expected}<br>predicted {predicted}")


def render_box_figure(evaluation: Evaluation, sample: Sample, caption: str) -> str:
    predictions = evaluation.get_boxes(sample)
    match = match_boxes(evaluation.protocol, sample.items, predictions)
    items = [*sample.items, *predictions]
    categories = [_classify_credit(credit, "ground truth", "miss") for credit in match.ground_truth]
    categories += [_classify_credit(credit, "hit", "false alarm") for credit in match.predictions]
    overlay = "".join(map(_render_polygon, items, categories, [*match.ground_truth, *match.predictions]))
    counts = Counter(categories)
    caption += f"<br>hits {counts['hit']}, misses {counts['miss']}, false alarms {counts['false alarm']}"
    if evaluation.protocol == "end-to-end":
        texts = [(category, item.text or "") for item, category in zip(items, categories, strict=True)]
        missed = [text for category, text in texts if category == "miss"]
        caption += _list_errors(sample, missed, [text for category, text in texts if category == "false alarm"])
    extent = np.vstack([item.polygon for item in items]).max(axis=0).clip(1) * 1.05
    return _render_figure(sample, _load_pixels(sample), extent.tolist(), overlay, caption)


def render_bag_of_words_figure(evaluation: Evaluation, sample: Sample, caption: str) -> str:
    expected = Counter(split_words(join_texts(sample.items)))
    predicted = Counter(split_words(join_texts(evaluation.get_boxes(sample))))
    caption += _list_errors(sample, (expected - predicted).elements(), (predicted - expected).elements())
    return _render_figure(sample, _load_pixels(sample), (4, 3), "", caption)


def render_mask_figure(evaluation: Evaluation, sample: Sample, caption: str) -> str:
    expected, ignore = read_mask(sample)
    predicted = evaluation.get_prediction(sample).load_mask(expected.shape)
    overlay = np.full((*expected.shape, 4), (0, 0, 0, 150), np.uint8)  # darkens the image under the colors
    masks = (expected & predicted, expected & ~predicted, predicted & ~expected, ignore)
    for color, mask in zip(PIXEL_COLORS.values(), masks, strict=True):
        overlay[mask] = ImageColor.getcolor(color, "RGBA")
    return _render_figure(sample, _load_pixels(sample), expected.shape[::-1], _embed_image(overlay, "PNG"), caption)


def _classify_credit(credit: float, success: str, failure: str) -> str:
    if np.isnan(credit):
        return "don't-care"
    return success if credit >= _MIN_HIT_CREDIT else failure


def _list_errors(sample: Sample, missed: Iterable[str], spurious: Iterable[str]) -> str:
    lists = {"missed": list(missed), "spurious": list(spurious)}
    return "".join(f"<br>{label} {_quote_words(words, sample)}" for label, words in lists.items() if words)


def _quote_words(words: Sequence[str], sample: Sample) -> str:
    """Return each word in its own writing direction and language."""
    image_scripts = {item.script for item in sample.items}
    quotes = []
    for word in words[:_MAX_LISTED_WORDS]:
        language = _LANGUAGE_TAGS.get(identify_script(word, image_scripts), "")
        quotes.append(f'<q><bdi lang="{language}">{escape(word)}</bdi></q>')
    return " ".join(quotes) + " …" * (len(words) > _MAX_LISTED_WORDS)


def _render_polygon(item: Item, category: str, credit: float) -> str:
    title = category
    if item.text:
        title += f' "\u2068{item.text}\u2069"'  # a directional isolate, as <bdi> is not allowed in <title>
    if not np.isnan(credit):
        title += f", credit {credit:.2f}"
    if item.confidence is not None:
        title += f", confidence {item.confidence:.2f}"
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in item.polygon)
    color = BOX_COLORS[category]
    dashes = ' stroke-dasharray="6 3"' * (category == "false alarm")
    return (
        f'<polygon points="{points}" stroke="{color}" fill="{color}"{dashes}><title>{escape(title)}</title></polygon>'
    )


def _load_pixels(sample: Sample) -> np.ndarray | None:
    try:
        return load_stored_pixels(sample.image) if sample.image else None
    except ImageError:
        return None


def _render_figure(
    sample: Sample, pixels: np.ndarray | None, default_size: Sequence[float], overlay: str, caption: str
) -> str:
    """Return `overlay` drawn on `pixels`, or on a canvas of `default_size` if `pixels` is None."""
    width, height = default_size if pixels is None else pixels.shape[1::-1]
    background = "" if pixels is None else _embed_image(pixels, "JPEG")
    remark = " (no image)" if pixels is None else ""
    name = escape(sample.name)
    return (
        f'<figure><svg viewBox="0 0 {width} {height}" role="img" aria-label="{name}">{background}{overlay}</svg>'
        f"<figcaption><b>{name}</b>{remark} {caption}</figcaption></figure>"
    )


def _embed_image(pixels: np.ndarray, encoding: str) -> str:
    image = Image.fromarray(pixels)
    image.thumbnail((_MAX_THUMBNAIL_SIDE, _MAX_THUMBNAIL_SIDE))
    file = io.BytesIO()
    image.save(file, encoding)
    url = f"data:image/{encoding.lower()};base64,{base64.b64encode(file.getvalue()).decode()}"
    return f'<image width="{pixels.shape[1]}" height="{pixels.shape[0]}" href="{url}"/>'
