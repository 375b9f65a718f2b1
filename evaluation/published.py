"""The comparison tables of Lluís Gómez's thesis (4.1 and 4.2), extended with measured rows."""

from collections.abc import Mapping

from evaluation.registry import DATASETS
from evaluation.score import Score
from evaluation.tables import Table

COLUMNS: dict[str, tuple[str, ...]] = {"Segmentation": ("kaist", "msrrc"), "Localization": ("msra-td500", "icdar2003")}

QUOTED: dict[str, dict[str, tuple[float, float, float]]] = {
    "Lee et al.": {"kaist": (0.69, 0.60, 0.64)},
    "OTCYMIST": {"kaist": (0.52, 0.61, 0.56), "msrrc": (0.50, 0.29, 0.37)},
    "Sethi et al.": {"msrrc": (0.33, 0.72, 0.45)},
    "Yin et al.": {"msrrc": (0.71, 0.67, 0.69)},
    "Chen et al.": {"msra-td500": (0.05, 0.05, 0.05), "icdar2003": (0.60, 0.60, 0.58)},
    "Epshtein et al.": {"msra-td500": (0.25, 0.25, 0.25), "icdar2003": (0.73, 0.60, 0.66)},
    "Li et al.": {"msra-td500": (0.30, 0.32, 0.31), "icdar2003": (0.45, 0.80, 0.57)},
    "TD-ICDAR": {"msra-td500": (0.53, 0.52, 0.54), "icdar2003": (0.68, 0.66, 0.66)},
    "TD-Mixture": {"msra-td500": (0.63, 0.63, 0.60), "icdar2003": (0.69, 0.66, 0.67)},
    "Gomez and Karatzas": {
        "kaist": (0.67, 0.78, 0.71),
        "msrrc": (0.64, 0.58, 0.61),
        "msra-td500": (0.58, 0.54, 0.56),
        "icdar2003": (0.71, 0.57, 0.64),
    },
}
"""Precision, recall and f, by method and data set."""


def build_comparison(title: str, datasets: tuple[str, ...], measured: Mapping[str, Mapping[str, Score]]) -> Table:
    """Return the quoted rows for `datasets`, then a row for each system in `measured`, keyed by data set."""
    table = [[f"{title}: p / r / f", "source", *(DATASETS[name].title for name in datasets)]]
    for method, figures in QUOTED.items():
        cells = [" / ".join(f"{value:.2f}" for value in figures.get(name, ())) for name in datasets]
        if any(cells):
            table.append([method, "quoted", *cells])
    for system, scores in measured.items():
        table.append([system, "measured", *(_format_score(scores.get(name)) for name in datasets)])
    return table


def _format_score(score: Score | None) -> str:
    if score is None:
        return "not measured"
    low, high = score.intervals["f"]
    return " / ".join(f"{value:.2f}" for value in score.values.values()) + f" [{low:.2f}, {high:.2f}]"
