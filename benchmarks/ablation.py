"""What each stage of the default detector adds, on validation images.

python -m benchmarks.ablation DATA [--receipts ROOT]
"""

import argparse
import os
from pathlib import Path

import numpy as np

from benchmarks.common import exit_on_error
from detection import DEFAULT_MODEL_DIRECTORY
from detection.guided.candidates import CandidateSet
from detection.guided.config import DEFAULT_CONFIG, LineConfig
from detection.guided.detector import GuidedDetector
from detection.guided.lines import Grouping, group_candidates
from detection.guided.prior import PriorMaps
from detection.guided.proposals import Proposals, label_line_kernels, propose_words
from detection.guided.verifier import Verifier
from detection.lines import Row
from detection.tables import group_indices
from detection.types import Line, Trace, Word
from evaluation.datasets import load
from evaluation.protocols import score_boxes
from ocrbase.geometry import find_long_axis, fit_rectangle, get_axes, get_corners
from pipeline.scoring.images import load_stored_pixels

_DATASETS = [
    ("icdar2013", "ICDAR2013", ["lucas", "iou"]),
    ("msra-td500", "MSRA-TD500", ["iou"]),
    ("icdar2015", "ICDAR2015", ["iou"]),
    ("total-text", "Total-Text", ["iou"]),
]
_MIN_KERNEL_PROBABILITY = 0.66  # the prior alone scores best near this


def sort_into_row(proposals: Proposals, indices: np.ndarray) -> Row:
    polygons = proposals.polygons[indices]
    angle = proposals.angles[indices[0]] if len(indices) == 1 else find_long_axis(polygons.reshape(-1, 2))
    return Row(indices[(polygons.mean(axis=1) @ get_axes(angle)[0]).argsort()], angle)


def detect_with_prior_alone(prior: PriorMaps) -> list[Line]:
    config = DEFAULT_CONFIG.proposals
    proposals = propose_words(prior, label_line_kernels(prior, config), config)
    proposals = proposals.take(proposals.features["mean_kernel_probability"] > _MIN_KERNEL_PROBABILITY)
    return [
        Line(
            fit_rectangle(proposals.polygons[indices].reshape(-1, 2), angle),
            tuple(Word(proposals.get_polygon(index), 1) for index in indices),
            1,
            "prior",
        )
        for indices, angle in (sort_into_row(proposals, kernel) for kernel in group_indices(proposals.line_ids))
    ]


class AblatedDetector(GuidedDetector):
    """`grouping` is "evidence", "kernels" (the prior's line kernels) or "none" (one group of everything)."""

    def __init__(self, grouping: str = "evidence", splits_lines: bool = True, has_verifier: bool = True) -> None:
        super().__init__(DEFAULT_MODEL_DIRECTORY)
        self._grouping = grouping
        self._splits_lines = splits_lines
        if not has_verifier:
            self.verifier = Verifier(Path(os.devnull))

    def group(
        self,
        found: CandidateSet,
        is_selected: np.ndarray,
        size: tuple[int, ...],
        config: LineConfig,
        trace: Trace | None,
    ) -> Grouping:
        grouping = group_candidates(found, is_selected, size, config)
        if self._grouping == "evidence":
            return grouping
        selected = np.flatnonzero(is_selected)
        labels = found.candidates.line_ids[selected] * (self._grouping == "kernels")
        groups = [selected[group] for group in group_indices(labels)]
        return grouping._replace(groups=groups, cue_labels=np.zeros_like(grouping.cue_labels))

    def split_groups(self, found: CandidateSet, grouping: Grouping, config: LineConfig) -> list[list[Row]]:
        if self._splits_lines:
            return super().split_groups(found, grouping, config)
        return [[sort_into_row(found.candidates, group)] for group in grouping.groups]


def get_quads(dataset: str, lines: list[Line]) -> list[np.ndarray]:
    """Return what `dataset` labels: lines, words, or the words' upright boxes."""
    if dataset in ("msra-td500", "icdar"):
        return [line.quad for line in lines]
    quads = [word.quad for line in lines for word in line.words]
    return [get_corners(*quad.min(axis=0), *quad.max(axis=0)) for quad in quads] if dataset == "icdar2013" else quads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA", help=f"holds {', '.join(name for _, name, _ in _DATASETS)}")
    parser.add_argument("--receipts", type=Path, metavar="ROOT", help="images with ICDAR-format line ground truth")
    args = parser.parse_args()
    complete = AblatedDetector()
    variants = {
        "with MSER and the verifier": AblatedDetector("kernels", splits_lines=False),
        "with evidence accumulation": AblatedDetector(splits_lines=False),
        "with line splitting: the whole": complete,
        "the whole, less evidence accumulation": AblatedDetector("kernels"),
        "the whole, with one group of everything": AblatedDetector("none"),
        "the whole, less the verifier": AblatedDetector(has_verifier=False),
    }
    table = [[name] for name in ("Stages", "---", "the prior alone", *variants)]
    datasets = [(dataset, args.data / name, protocols) for dataset, name, protocols in _DATASETS]
    if args.receipts:
        datasets.append(("icdar", args.receipts, ["iou"]))
    with exit_on_error(parser):
        for dataset, directory, protocols in datasets:
            ground_truth = []
            predictions = []
            for sample in load(dataset, directory):
                if sample.image:
                    rgb = load_stored_pixels(sample.image)
                    prior = complete.prior.predict_maps(rgb, DEFAULT_CONFIG.prior)
                    results = [
                        variant.detect_with_prior(rgb, prior, DEFAULT_CONFIG).lines for variant in variants.values()
                    ]
                    ground_truth.append(sample.items)
                    predictions.append(
                        [get_quads(dataset, lines) for lines in (detect_with_prior_alone(prior), *results)]
                    )
            for protocol in protocols:
                scores = [score_boxes(protocol, ground_truth, quads)["f"] for quads in zip(*predictions, strict=True)]
                cells = [f"{directory.name} `{protocol}`", "---", *(f"{score:.3f}" for score in scores)]
                for row, cell in zip(table, cells, strict=True):
                    row.append(cell)
    print(*(f"| {' | '.join(row)} |" for row in table), sep="\n")


if __name__ == "__main__":
    main()
