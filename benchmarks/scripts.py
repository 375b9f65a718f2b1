"""Scores `read` on lists of real word crops, one for each script: accuracy, confidence and script errors.

python -m benchmarks.scripts LABELS...
"""

import argparse
from pathlib import Path

from benchmarks.common import exit_on_error
from evaluation.datasets import read_labels
from evaluation.protocols.text import is_folded_match
from pipeline import Reader
from recognition.scripts import COMMON, UNSUPPORTED, get_script

_MIN_CONFIDENT = 0.9
_SAME_SCRIPT = {"Jpan": "Hani"}  # A Japanese word may be written in Han alone.


def is_script_error(ground_truth: str, prediction: str) -> bool:
    scripts = {_SAME_SCRIPT.get(script, script) for script in map(get_script, (ground_truth, prediction))}
    return len(scripts - {COMMON, UNSUPPORTED}) > 1


def format_row(reader: Reader, path: Path) -> str:
    pairs = [(text, reader.read(image)) for image, text in read_labels(path)]
    matches = [is_folded_match(text, reading.text) for text, reading in pairs]
    confident = [
        match for match, (_, reading) in zip(matches, pairs, strict=True) if reading.confidence >= _MIN_CONFIDENT
    ]
    script_error_count = sum(is_script_error(text, reading.text) for text, reading in pairs)
    cells = [
        path.parent.name,
        len(pairs),
        f"{sum(matches) / len(pairs):.3f}",
        len(confident),
        f"{sum(confident) / len(confident):.3f}" if confident else "",
        f"{script_error_count / len(pairs):.3f}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path, nargs="+", metavar="LABELS", help="a list of crops and their text")
    parser.add_argument("--recognizer", type=Path, metavar="DIR")
    args = parser.parse_args()
    with exit_on_error(parser):
        reader = Reader(recognizer=args.recognizer)
        print(f"| Set | Words | Correct | At {_MIN_CONFIDENT} or above | Of those, correct | Wrong script |")
        print("|---" * 6 + "|")
        for path in args.labels:
            print(format_row(reader, path), flush=True)


if __name__ == "__main__":
    main()
