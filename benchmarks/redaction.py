"""Measures the fraction of true words that redaction leaves uncovered.

python -m benchmarks.redaction DATASET=ROOT... [--limit N]
"""

import argparse
import random
import re
from collections import Counter
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.common import exit_on_error
from benchmarks.sampling import select_samples
from evaluation.datasets import Item, Sample, load
from pipeline.reader import Reader
from pipeline.redaction.config import RedactionConfig
from pipeline.redaction.masks import TextReader, compute_mask
from pipeline.redaction.matching import compile_pattern
from pipeline.result import Result
from pipeline.scoring.images import load_stored_pixels

_MIN_COVERAGE = 0.9  # of a true word's polygon, below which it counts as uncovered
_EXPOSED_COVERAGE = 0.5
_PATTERNS_PER_IMAGE = 3
_MIN_PATTERN_LENGTH = 3


class CachedReader:
    """Detects and reads one image once, for all the patterns tried on it."""

    def __init__(self, reader: Reader, pixels: np.ndarray) -> None:
        self._detected = {sensitive: reader.detect(pixels, sensitive=sensitive) for sensitive in (False, True)}
        self._read = reader.run(pixels)

    def run(self, source: np.ndarray, **options: Any) -> Result:
        return self._read

    def detect(self, source: np.ndarray, *, sensitive: bool = False) -> Result:
        return self._detected[sensitive]


def compute_coverage(mask: np.ndarray, word: Item) -> float:
    """Return the fraction of the word's pixels that uint8 (height, width) `mask` covers; 1 if it has none."""
    points = np.round(word.polygon).astype(np.int32)
    left, top = points.min(axis=0).clip(0)
    right, bottom = points.max(axis=0).clip(0) + 1
    window = mask[top:bottom, left:right]
    if not window.size:
        return 1.0
    is_inside = cv2.fillPoly(np.zeros_like(window), [points - (left, top)], 1) > 0
    return float((window[is_inside] > 0).mean()) if is_inside.any() else 1.0


def count_outcomes(reader: TextReader, pixels: np.ndarray, sample: Sample, config: RedactionConfig) -> Counter[str]:
    """Return the counts behind one row of the table, for one image."""
    words = [item for item in sample.items if not item.ignore]
    mask = compute_mask(reader, [pixels], None, config)
    coverages = [compute_coverage(mask, word) for word in words]
    counts = Counter(
        images=1,
        words=len(words),
        uncovered=sum(coverage < _MIN_COVERAGE for coverage in coverages),
        exposed=sum(coverage < _EXPOSED_COVERAGE for coverage in coverages),
        filled_ppm=round(1e6 * cv2.countNonZero(mask) / mask.size),
    )
    targets = [word for word in words if len(word.text or "") >= _MIN_PATTERN_LENGTH and str(word.text).isalnum()]
    for target in random.Random(sample.name).sample(targets, min(len(targets), _PATTERNS_PER_IMAGE)):
        pattern = compile_pattern(f"(?i){re.escape(str(target.text))}")
        mask = compute_mask(reader, [pixels], pattern, config)
        others = [word for word in words if not pattern.exact.search(word.text or "")]
        counts.update(
            targets=1,
            uncovered_targets=int(compute_coverage(mask, target) < _MIN_COVERAGE),
            others=len(others),
            covered_others=sum(compute_coverage(mask, word) >= _EXPOSED_COVERAGE for word in others),
        )
    return counts


def format_row(name: str, counts: Counter[str]) -> str:
    def format_ratio(numerator: str, denominator: str) -> str:
        return f"{counts[numerator] / counts[denominator]:.1%}" if counts[denominator] else "-"

    cells = (
        *(name, counts["images"], counts["words"]),
        *(format_ratio("uncovered", "words"), format_ratio("exposed", "words")),
        f"{counts['filled_ppm'] / 1e6 / max(counts['images'], 1):.1%}",
        *(format_ratio("uncovered_targets", "targets"), format_ratio("covered_others", "others")),
    )
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="DATASET=ROOT", help="such as icdar2013=val/ICDAR2013")
    parser.add_argument("--limit", type=int, metavar="N", help="use N evenly spaced images of each (default: all)")
    args = parser.parse_args()
    with exit_on_error(parser):
        reader = Reader()
        print("| Set | Images | Words | Uncovered | Exposed | Area filled | Matches uncovered | Other words covered |")
        print("|---|---|---|---|---|---|---|---|")
        for name, _, root in (argument.partition("=") for argument in args.sets):
            counts: Counter[str] = Counter()
            for sample in select_samples(load(name, Path(root)), args.limit):
                assert sample.image
                pixels = load_stored_pixels(sample.image)
                counts += count_outcomes(CachedReader(reader, pixels), pixels, sample, RedactionConfig())
            print(format_row(name, counts), flush=True)


if __name__ == "__main__":
    main()
