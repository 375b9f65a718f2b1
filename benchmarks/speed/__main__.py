"""Speed, memory and accuracy beside faster-paddle and RapidOCR, measured side by side on an idle machine.

    python -m benchmarks.speed DATA --peers PYTHON [--sections batch cold]

The 40 images are every 12th of ICDAR 2003's and every 10th of MSRA-TD500's. "Word F" is the bag-of-words f over the
images that have transcriptions. Every engine runs with its default settings, in a process of its own.
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.common import exit_on_error
from benchmarks.speed.sections import SECTIONS
from benchmarks.speed.workload import Workload
from evaluation.datasets import Sample, load
from evaluation.tables import format_markdown

_DATASETS = (("icdar2003", "ICDAR2003", 12), ("msra-td500", "MSRA-TD500", 10))  # name, directory, stride
_IMAGES_PER_DATASET = 20


def load_timing_samples(data: Path) -> list[Sample]:
    samples = []
    for dataset, directory, stride in _DATASETS:
        available = [sample for sample in load(dataset, data / directory) if sample.image]
        samples += sorted(available, key=lambda sample: str(sample.image))[::stride][:_IMAGES_PER_DATASET]
    return samples


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA", help="the directory that holds ICDAR2003 and MSRA-TD500")
    parser.add_argument("--peers", type=Path, metavar="PYTHON", help="an interpreter with faster-paddle and rapidocr")
    parser.add_argument("--sections", "--parts", nargs="+", choices=SECTIONS, default=SECTIONS, help="default: all")
    parser.add_argument("--limit", type=int, metavar="N", help="use only the first N images")
    args = parser.parse_args(argv)
    with exit_on_error(parser), tempfile.TemporaryDirectory() as directory:
        samples = load_timing_samples(args.data)[: args.limit]
        workload = Workload(samples, args.peers and args.peers.absolute(), Path(directory))
        print(f"{len(samples)} images, {os.cpu_count()} cores")
        for name in args.sections:
            table = format_markdown([list(row) for row in SECTIONS[name](workload)])
            print(f"\n### {SECTIONS[name].__doc__}\n\n{table}", flush=True)


if __name__ == "__main__":
    main()
