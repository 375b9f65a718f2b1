"""Compares the bag of words that each engine reads on receipts with the ground truth.

python -m benchmarks.receipts ROOT [--peers PYTHON]
"""

import argparse
import sys
from pathlib import Path
from statistics import mean

from benchmarks.common import exit_on_error
from benchmarks.speed import engines
from benchmarks.speed.meters import measure_command
from evaluation.datasets import load
from evaluation.protocols import score_bag_of_words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", type=Path, metavar="ROOT", help="images with ICDAR-format ground truth")
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that has faster-paddle and rapidocr")
    args = parser.parse_args()
    commands = {"ours": [sys.executable, "-m", engines.__name__]}
    if args.peers:
        commands |= dict.fromkeys(["faster-paddle", "rapidocr"], [args.peers, engines.__file__])
    with exit_on_error(parser):
        ground_truth = {
            sample.image.resolve(): " ".join(item.text or "" for item in sample.items)
            for sample in load("icdar", args.root)
            if sample.image
        }
        print("| Engine | Word F | Mean ms |\n|---|---|---|")
        for engine, command in commands.items():
            run = measure_command(*command, engine, "warm", *ground_truth)
            word_f = score_bag_of_words(ground_truth.values(), run.texts)["f"]
            print(f"| {engine} | {word_f:.3f} | {mean(run.milliseconds):.0f} |")


if __name__ == "__main__":
    main()
