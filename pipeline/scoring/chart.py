"""The report's precision-recall chart, as inline SVG."""

from collections.abc import Sequence
from html import escape

import numpy as np

from evaluation.curve import compute_curve
from evaluation.evaluator import Evaluation
from evaluation.protocols.averaging import compute_rates

_PLOT_LEFT = 48
_PLOT_TOP = 12
_PLOT_SIZE = 360
_F_CONTOURS = (0.2, 0.4, 0.6, 0.8)


def render_chart(evaluation: Evaluation) -> str:
    """Return a figure with the curve over confidence (for masks, a point per image) and the overall score."""
    points = compute_curve(evaluation)
    marks: list[str] = []
    if evaluation.protocol == "pixels":
        rates = compute_rates(np.transpose(evaluation.pixel_counts))
        marks += map(_render_point, rates["recall"], rates["precision"], (sample.name for sample in evaluation.samples))
        caption = "Masks have no confidence, so each blue dot is one image."
    elif points:
        vertices = [(point.recall, point.precision) for point in points]
        marks.append(_render_line(vertices, 'stroke="#0b62c4" stroke-width="2"'))
        for point in points:
            marks.append(_render_point(point.recall, point.precision, f"confidence {point.threshold:.3g} or more"))
        caption = "Each blue dot drops the predictions below one confidence; point at it for the values."
    else:
        caption = "These results have no confidence, so there is no curve."
    measures = ("recall", "precision")
    if evaluation.protocol == "words":
        caption += " Precision is the fraction of selected words that are exact; recall is their fraction of all words."
        measures = ("accuracy", "accuracy")
    recall, precision = (evaluation.score[measure] for measure in measures)
    marks.append(_render_point(recall, precision, "the score", 'r="6" fill="#c43e00" stroke="#fff"'))
    return (
        '<figure class="chart"><svg viewBox="0 0 430 420" role="img" aria-label="Precision against recall">'
        f"{_render_axes()}{''.join(marks)}</svg>"
        f"<figcaption>{caption} The orange dot is the score above. Dashed lines join equal f.</figcaption></figure>"
    )


def _render_axes() -> str:
    parts = []
    for tick in np.linspace(0, 1, 6):
        x, y = _project_point(tick, tick)
        parts.append(_render_line([(tick, 0), (tick, 1)], 'stroke="#d5d9de"'))
        parts.append(_render_line([(0, tick), (1, tick)], 'stroke="#d5d9de"'))
        parts.append(f'<text x="{x}" y="{_PLOT_TOP + _PLOT_SIZE + 18}" text-anchor="middle">{tick:.1f}</text>')
        parts.append(f'<text x="{_PLOT_LEFT - 6}" y="{y + 4}" text-anchor="end">{tick:.1f}</text>')
    for f in _F_CONTOURS:
        contour = [(recall, f * recall / (2 * recall - f)) for recall in np.geomspace(f / (2 - f), 1, 40)]
        parts.append(_render_line(contour, 'stroke="#aab1ba" stroke-dasharray="3 4"'))
    x, y = _project_point(0.5, 0.5)
    parts.append(f'<text x="{x}" y="{_PLOT_TOP + _PLOT_SIZE + 40}" text-anchor="middle">recall</text>')
    parts.append(f'<text transform="translate(13 {y}) rotate(-90)" text-anchor="middle">precision</text>')
    return "".join(parts)


def _project_point(recall: float, precision: float) -> tuple[float, float]:
    return round(_PLOT_LEFT + _PLOT_SIZE * recall, 1), round(_PLOT_TOP + _PLOT_SIZE * (1 - precision), 1)


def _render_line(points: Sequence[tuple[float, float]], style: str) -> str:
    coordinates = " ".join("{},{}".format(*_project_point(*point)) for point in points)
    return f'<polyline points="{coordinates}" fill="none" {style}/>'


def _render_point(
    recall: float, precision: float, label: str, style: str = 'r="3.5" fill="#0b62c4" opacity=".7"'
) -> str:
    x, y = _project_point(recall, precision)
    title = f"{escape(label)}: precision {precision:.3f}, recall {recall:.3f}"
    return f'<circle cx="{x}" cy="{y}" {style}><title>{title}</title></circle>'
