"""The report's gallery of the images with the worst scores."""

from collections.abc import Mapping, Sequence

import numpy as np

from evaluation.evaluator import Evaluation
from evaluation.protocols import match_boxes
from evaluation.protocols.averaging import compute_rates
from evaluation.protocols.words import compute_normalized_distance
from pipeline.scoring import figures

MAX_SCENE_COUNT = 12
MAX_WORD_COUNT = 48


def render_gallery(evaluation: Evaluation) -> str:
    """Return the images with the lowest f, or the words with the most edits per character. All have an error."""
    samples = evaluation.samples
    if evaluation.protocol == "words":
        distances = np.array(list(map(compute_normalized_distance, *evaluation.texts)))
        indices = [index for index in np.argsort(-distances, kind="stable")[:MAX_WORD_COUNT] if distances[index]]
        return _render_grid([figures.render_word_figure(evaluation, samples[index]) for index in indices], "words")
    if evaluation.protocol == "pixels":
        counts = np.transpose(evaluation.pixel_counts)
        render_figure = figures.render_mask_figure
        legend = _render_legend(figures.PIXEL_COLORS, "Hits and misses together are the ground truth.")
    elif evaluation.protocol == "bag-of-words":
        counts = evaluation.score.counts.T
        render_figure = figures.render_bag_of_words_figure
        legend = ""
    else:
        matches = (match_boxes(evaluation.protocol, sample.items, evaluation.get_boxes(sample)) for sample in samples)
        counts = np.transpose([match.counts for match in matches])
        render_figure = figures.render_box_figure
        legend = _render_legend(figures.BOX_COLORS, "Point at a box for its text and credit.")
    rates = compute_rates(counts)
    error_counts = counts[1] - counts[0] + counts[3] - counts[2]
    indices = [index for index in np.lexsort((-error_counts, rates["f"])) if not np.isclose(error_counts[index], 0)]
    rendered = []
    for index in indices[:MAX_SCENE_COUNT]:
        caption = ", ".join(f"{measure} {values[index]:.2f}" for measure, values in rates.items())
        rendered.append(render_figure(evaluation, samples[index], caption))
    return (legend if rendered else "") + _render_grid(rendered)


def _render_legend(colors: Mapping[str, str], hint: str) -> str:
    keys = "".join(f'<span><i style="background:{color}"></i>{category}</span> ' for category, color in colors.items())
    return f'<p class="legend note">{keys}{hint}</p>'


def _render_grid(rendered: Sequence[str], css_class: str = "") -> str:
    return f'<div class="gallery {css_class}">{"".join(rendered) or "No image has an error."}</div>'
