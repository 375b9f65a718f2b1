"""Runs the reader over a data set."""

import io
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
from PIL import Image
from tqdm import tqdm

from evaluation.datasets import Sample
from evaluation.evaluator import Evaluation, select_samples
from evaluation.predictions import Prediction, parse_prediction
from pipeline.batch.jobs import Job, JobConfig, create_jobs
from pipeline.batch.scheduler import start_pool, stream_results
from pipeline.escaping import escape_unprintable
from pipeline.input.header import ImageError
from pipeline.result import Result, Row
from pipeline.scoring.images import crop_bounding_box, load_stored_pixels

_TASKS = {"end-to-end": "run", "bag-of-words": "run", "words": "read"}


def evaluate_reader(
    dataset: str,
    protocols: Sequence[str],
    samples: Sequence[Sample],
    options: Mapping[str, Any] | None = None,
    *,
    level: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> list[Evaluation]:
    """Score `Reader(**options)` on the `samples` that have an image. Protocols with the same task share one run."""
    available = [sample for sample in samples if sample.image]
    if not available:
        raise ValueError(
            f"found the ground truth of {len(samples):,} images but none of the images, such as {samples[0].name}"
        )
    missing = [sample.name for sample in samples if not sample.image]
    selections = {protocol: select_samples(dataset, protocol, available) for protocol in protocols}
    predictions_by_task: dict[str, dict[str, Prediction]] = {}
    evaluations = []
    for protocol, (selected, malformed) in selections.items():
        task = _TASKS.get(protocol, "detect")
        if task not in predictions_by_task:
            # `pixels` also scores the samples whose annotation file is malformed.
            needs_masks = task == "detect" and "pixels" in protocols
            config = JobConfig(task, dict(options or {}), mask=needs_masks)
            predictions_by_task[task] = _predict_samples(
                config, available if needs_masks else selected, workers, cluster
            )
        evaluations.append(
            Evaluation(dataset, protocol, selected, predictions_by_task[task], level, missing, malformed=malformed)
        )
    return evaluations


def _predict_samples(
    config: JobConfig, samples: Sequence[Sample], workers: int | None, cluster: str | None
) -> dict[str, Prediction]:
    predictions = {}
    with closing(start_pool(config, workers, cluster, len(samples))) as pool:
        pool.wait_until_ready()
        results = stream_results(pool, _create_sample_jobs(samples))
        progress = tqdm(results, desc=config.task, total=len(samples), unit="image", leave=False, disable=None)
        for sample, result in zip(samples, progress, strict=True):
            predictions[sample.name] = _convert_row(result.row)
            if error := predictions[sample.name].error:
                tqdm.write(escape_unprintable(f"error: {sample.image}: {error}"), file=sys.stderr)
    return predictions


def _create_sample_jobs(samples: Sequence[Sample]) -> Iterator[Job]:
    """Yield a job per sample: its file's first page or, for a scene's word, a crop of the image, decoded once."""
    for path, group in groupby(samples, lambda sample: sample.image):
        assert path
        image_samples = list(group)
        if image_samples[0].text is None or not image_samples[0].items:
            yield from (next(create_jobs(path, first_page_only=True)) for _ in image_samples)
            continue
        try:
            pixels = load_stored_pixels(path)
        except ImageError as error:
            yield from (Job(b"", sample.name, error=error.reason) for sample in image_samples)
            continue
        for sample in image_samples:
            yield next(create_jobs(crop_bounding_box(pixels, sample.items[0].polygon), sample.name))


def _convert_row(row: Row) -> Prediction:
    """Return `row` in the stored frame. Its mask is encoded as a PNG, so that a whole set's masks fit in memory."""
    prediction = parse_prediction(row.to_dict())
    if not isinstance(row, Result) or row.mask is None:
        return prediction
    file = io.BytesIO()
    Image.fromarray(np.asarray(row.mask, bool)).save(file, "PNG")
    return replace(prediction, mask=file.getvalue())
