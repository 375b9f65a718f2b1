"""Selects a subset of a data set, for a quick run of a benchmark."""

from collections.abc import Iterable

from evaluation.datasets import Sample


def select_samples(samples: Iterable[Sample], limit: int | None) -> list[Sample]:
    """Return at most `limit` evenly spaced samples, of those that have an image."""
    present = [sample for sample in samples if sample.image]
    count = min(limit or len(present), len(present))
    return [present[index * len(present) // count] for index in range(count)]
