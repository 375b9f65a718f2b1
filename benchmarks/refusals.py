"""Counts false output: lines that `run` reports on text-free crops, and Arabic words that `read` gives in Latin.

python -m benchmarks.refusals DATA
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import exit_on_error
from evaluation.datasets import Sample, load
from evaluation.protocols.scripts import identify_script
from pipeline import Reader
from pipeline.scoring.images import crop_bounding_box, load_stored_pixels

_DIRECTORIES = {"icdar2013": "ICDAR2013", "msra-td500": "MSRA-TD500", "total-text": "Total-Text", "mlt": "MLT2017"}
# Images whose crop shows legible text that their set does not label. This list is model-labelled.
_UNLABELED = {"icdar2013/288", "icdar2013/312", "total-text/img90", "total-text/img1060", "mlt/img_730"}
_MIN_CONFIDENT = 0.9


def find_text_free_crop(sample: Sample, pixels: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the first of nine overlapping quarters of `pixels` (height, width, 3) that no labeled text touches."""
    size = np.array(pixels.shape[1::-1]) // 2
    for position in product(range(3), repeat=2):
        origin = size * position // 2
        if not any(
            (item.polygon.max(axis=0) > origin).all() and (item.polygon.min(axis=0) < origin + size).all()
            for item in sample.items
        ):
            yield pixels[origin[1] : origin[1] + size[1], origin[0] : origin[0] + size[0]]
            return


def print_false_lines(reader: Reader, data: Path) -> None:
    line_counts = {
        f"{dataset}/{sample.name}": len(reader.run(crop).lines)
        for dataset, directory in _DIRECTORIES.items()
        for sample in load(dataset, data / directory)
        if sample.image
        for crop in find_text_free_crop(sample, load_stored_pixels(sample.image))
    }
    subsets = {
        "without labeled text": list(line_counts.values()),
        "without text": [count for name, count in line_counts.items() if name not in _UNLABELED],
    }
    for description, counts in subsets.items():
        print(f"{sum(counts)} lines in {len(counts)} crops {description}: {np.mean(counts):.3f} each")


def print_script_errors(reader: Reader, data: Path) -> None:
    readings = []
    for sample in load("mlt", data / _DIRECTORIES["mlt"]):
        words = [item for item in sample.items if item.script == "Arabic" and not item.ignore]
        if sample.image and words:
            pixels = load_stored_pixels(sample.image)
            readings += [reader.read(crop_bounding_box(pixels, word.polygon)) for word in words]
    confidences = [reading.confidence for reading in readings if identify_script(reading.text) == "Latin"]
    confident_count = sum(confidence >= _MIN_CONFIDENT for confidence in confidences)
    print(
        f"{len(readings)} Arabic words: {len(confidences)} read as Latin, "
        f"{confident_count} at {_MIN_CONFIDENT} or above"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA", help=f"holds {', '.join(_DIRECTORIES.values())}")
    args = parser.parse_args()
    with exit_on_error(parser):
        reader = Reader()
        print_false_lines(reader, args.data)
        print_script_errors(reader, args.data)


if __name__ == "__main__":
    main()
