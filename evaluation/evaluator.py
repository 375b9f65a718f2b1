"""Applies one protocol to a data set and a system's predictions for it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from evaluation.datasets import DatasetError, Item, Sample, read_mask
from evaluation.predictions import Prediction, pair_results, read_results
from evaluation.protocols import compute_reliability, match_boxes, score_bag_of_words, score_boxes, score_words
from evaluation.protocols.pixels import count_pixels, score_pixel_counts
from evaluation.registry import DATASETS, TEXT_PROTOCOLS
from evaluation.score import Score

_MAX_TEXT_FRACTION = 0.9  # masks with more text pixels than this are probably inverted
_POLARITY_SAMPLE_COUNT = 5


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Every one of `samples` is scored. A sample without a prediction is scored as an empty prediction."""

    dataset: str
    protocol: str
    samples: Sequence[Sample]
    predictions: Mapping[str, Prediction]  # by sample name
    level: str | None = None  # "lines" or "words"; by default the level of the set's ground truth
    missing: Sequence[str] = ()  # samples excluded because their image is missing
    unmatched: Sequence[str] = ()  # results excluded because they match no sample
    malformed: Sequence[str] = ()  # parse errors of the samples excluded because of their annotation file
    results_name: str | None = None  # of the saved results; None if the reader was run

    def get_prediction(self, sample: Sample) -> Prediction:
        return self.predictions.get(sample.name) or Prediction()

    def get_boxes(self, sample: Sample) -> tuple[Item, ...]:
        return self.get_prediction(sample).get_boxes(self.level or DATASETS[self.dataset].level)

    @cached_property
    def texts(self) -> tuple[list[str], list[str]]:
        """The ground-truth and the predicted text of each cropped word."""
        predicted = [self.get_prediction(sample).text or "" for sample in self.samples]
        return [sample.text or "" for sample in self.samples], predicted

    @cached_property
    def confidences(self) -> list[float] | None:
        """Each cropped word's confidence (0 if it has no result), or None if the system outputs none."""
        values = [self.get_prediction(sample).confidence for sample in self.samples]
        return None if all(value is None for value in values) else [value or 0 for value in values]

    @cached_property
    def pixel_counts(self) -> list[list[int]]:
        counts = []
        for sample in self.samples:
            ground_truth = read_mask(sample)
            prediction = self.get_prediction(sample).load_mask(ground_truth[0].shape)
            try:
                counts.append(count_pixels(ground_truth, prediction))
            except ValueError as error:
                raise DatasetError(sample.name, str(error)) from None
        return counts

    @cached_property
    def score(self) -> Score:
        if self.protocol == "words":
            return score_words(
                *self.texts, [sample.items[0].script if sample.items else None for sample in self.samples]
            )
        if self.protocol == "pixels":
            return score_pixel_counts(self.pixel_counts)
        boxes = list(map(self.get_boxes, self.samples))
        score = self.score_items(boxes)
        if self.protocol != "bag-of-words":
            return score
        counted_boxes = list(map(_drop_ignored_boxes, self.samples, boxes))
        variant = replace(self.score_items(counted_boxes), averaging="pooled, outside don't-care regions")
        return replace(score, variants={"outside_dont_care": variant})

    def score_items(self, boxes: Sequence[Sequence[Item]]) -> Score:
        """Score each sample's predicted `boxes`, under any protocol but `words` and `pixels`."""
        ground_truths = [sample.items for sample in self.samples]
        if self.protocol == "bag-of-words":
            return score_bag_of_words(map(join_texts, ground_truths), map(join_texts, boxes))
        return score_boxes(self.protocol, ground_truths, boxes)

    @cached_property
    def reliability(self) -> list[dict[str, float]]:
        if self.protocol != "words" or not self.confidences:
            return []
        return compute_reliability(*self.texts, self.confidences)

    @property
    def exclusions(self) -> dict[str, Sequence[str]]:
        """The names of what was excluded or scored as empty, by reason."""
        return {
            "missing": self.missing,
            "without_result": [sample.name for sample in self.samples if sample.name not in self.predictions],
            "failed": [name for name, prediction in self.predictions.items() if prediction.error],
            "unmatched": self.unmatched,
            "malformed": self.malformed,
        }

    def to_dict(self) -> dict[str, Any]:
        row: dict[str, Any] = {"dataset": self.dataset}
        if self.results_name:
            row["results"] = self.results_name
        row |= self.score.to_dict()
        row |= {reason: len(names) for reason, names in self.exclusions.items()}
        if self.reliability:
            row["reliability"] = self.reliability
        return row


def join_texts(items: Iterable[Item]) -> str:
    return " ".join(item.text for item in items if item.text and not item.ignore)


def select_samples(dataset: str, protocol: str, samples: Sequence[Sample]) -> tuple[Sequence[Sample], list[str]]:
    """Return the samples that `protocol` scores, and the parse errors of those that it cannot.

    For `words` on scene images, each legible word becomes a sample.
    """
    protocols = DATASETS[dataset].protocols
    if protocol not in protocols:
        raise ValueError(f"{dataset} has no ground truth for {protocol}; use {' or '.join(protocols)}")
    if protocol == "pixels" or samples[0].text is not None:
        return samples, []
    errors = [sample.fault for sample in samples if sample.fault]
    samples = [sample for sample in samples if not sample.fault]
    if not samples:
        raise ValueError(errors[0])
    if protocol in TEXT_PROTOCOLS and not any(item.text for sample in samples for item in sample.items):
        raise ValueError(f"{protocol} needs transcriptions, and this ground truth has none")
    if protocol == "words":
        samples = [
            replace(sample, name=f"{sample.name}#{number}", items=(item,), text=item.text)
            for sample in samples
            for number, item in enumerate(sample.items, 1)
            if item.text and not item.ignore
        ]
    return samples, errors


def evaluate_results(
    dataset: str,
    protocol: str,
    samples: Sequence[Sample],
    path: Path,
    *,
    level: str | None = None,
    mask_background: str | None = None,
) -> Evaluation:
    """Score the saved results at `path`, without images. Masks are light on black unless `mask_background` is set."""
    if protocol == "words" and samples[0].text is None:
        raise ValueError(f"saved results cannot be scored as words on {dataset}, whose images are whole scenes")
    selected, malformed = select_samples(dataset, protocol, samples)
    results = read_results(
        path,
        point_count=DATASETS[dataset].point_count,
        masks=protocol == "pixels",
        white_background=mask_background == "white",
    )
    predictions, unmatched = pair_results(samples, results)
    if not predictions:
        reason = f"no result matches this set: it names {unmatched[0]}, and the set has {samples[0].name}"
        raise DatasetError(path, reason)
    evaluation = Evaluation(dataset, protocol, selected, predictions, level, (), unmatched, malformed, str(path))
    field = {"pixels": "mask", "words": "text"}.get(protocol, "lines")
    for name, prediction in predictions.items():
        if getattr(prediction, field) is None and not prediction.error:
            raise DatasetError(path, f'the result for {name} has no "{field}", which {protocol} scores')
    boxes = [box for sample in selected for box in evaluation.get_boxes(sample)]
    if protocol in TEXT_PROTOCOLS and boxes and all(box.text is None for box in boxes):
        raise DatasetError(path, f"holds boxes without text, and {protocol} scores text")
    if protocol == "pixels" and mask_background is None and _has_inverted_masks(list(predictions.values())):
        raise DatasetError(path, "the masks are mostly light; set --mask-background to white or black")
    return evaluation


def _drop_ignored_boxes(sample: Sample, boxes: Sequence[Item]) -> list[Item]:
    credits = match_boxes("end-to-end", sample.items, boxes).predictions
    return [box for box, credit in zip(boxes, credits, strict=True) if not np.isnan(credit)]


def _has_inverted_masks(predictions: Sequence[Prediction]) -> bool:
    subset = predictions[:: len(predictions) // _POLARITY_SAMPLE_COUNT + 1]
    text_fractions = [prediction.load_mask(()).mean() for prediction in subset if prediction.mask]
    return bool(text_fractions and np.median(text_fractions) > _MAX_TEXT_FRACTION)
