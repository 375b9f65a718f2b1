"""The end-to-end protocol of the ICDAR 2015 competition, overall and for each script."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from evaluation.datasets import Item
from evaluation.protocols.averaging import score_pooled
from evaluation.protocols.iou import pair_by_iou
from evaluation.protocols.matching import Match
from evaluation.protocols.scripts import identify_script, needs_breakdown
from evaluation.protocols.text import is_competition_match, is_folded_match
from evaluation.score import Score

_PROTOCOL = "end-to-end"


class _PairedImage:
    """One image's boxes, paired by IoU. Ground truth without text is don't-care."""

    def __init__(self, ground_truth: Sequence[Item], predictions: Sequence[Item]) -> None:
        self._ground_truth = ground_truth
        self._predictions = predictions
        self._ignored = np.array([item.ignore or not item.text for item in ground_truth], bool)
        self._pairs, self._predictions_ignored = pair_by_iou(ground_truth, predictions, self._ignored)
        self.scripts = [
            None if is_ignored else item.script or identify_script(item.text or "")
            for item, is_ignored in zip(ground_truth, self._ignored, strict=True)
        ]

    def match_texts(self, is_match: Callable[[str, str], bool]) -> Match:
        match = Match.create_empty(self._ignored, self._predictions_ignored)
        for row, column in self._pairs:
            credit = is_match(self._ground_truth[row].text or "", self._predictions[column].text or "")
            match.ground_truth[row] = credit
            match.predictions[column] = credit
        return match

    def count_by_script(self, match: Match) -> dict[str, list[float]]:
        """Split `match.counts` by script. A prediction has the script of its pair, else that of its own text."""
        image_scripts = set(self.scripts)
        scripts = np.array(self.scripts, object)
        predicted_scripts = np.array(
            [identify_script(item.text or "", image_scripts) for item in self._predictions], object
        )
        for row, column in self._pairs:
            predicted_scripts[column] = scripts[row]
        return {
            script: Match(match.ground_truth[scripts == script], match.predictions[predicted_scripts == script]).counts
            for script in {*scripts[~self._ignored], *predicted_scripts[~self._predictions_ignored]}
        }


def match_end_to_end(ground_truth: Sequence[Item], predictions: Sequence[Item]) -> Match:
    """A pair earns credit only if its texts match. A misread word still uses up both boxes."""
    return _PairedImage(ground_truth, predictions).match_texts(is_competition_match)


def score_end_to_end(images: Sequence[tuple[Sequence[Item], Sequence[Item]]]) -> Score:
    """Score (ground truth, predictions) pairs. A script's score covers the images in which that script occurs."""
    paired_images = [_PairedImage(*image) for image in images]
    matches = [image.match_texts(is_competition_match) for image in paired_images]
    folded_counts = [image.match_texts(is_folded_match).counts for image in paired_images]
    counts_by_script = defaultdict(list)
    if needs_breakdown(script for image in paired_images for script in image.scripts):
        for image, match in zip(paired_images, matches, strict=True):
            for script, counts in image.count_by_script(match).items():
                counts_by_script[script].append(counts)
    return replace(
        score_pooled(_PROTOCOL, [match.counts for match in matches]),
        variants={"folded_36": score_pooled(_PROTOCOL, folded_counts, "pooled, folded")},
        scripts={
            script: score_pooled(_PROTOCOL, counts, f"pooled, {script}")
            for script, counts in sorted(counts_by_script.items())
        },
    )
