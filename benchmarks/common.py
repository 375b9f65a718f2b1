"""Shared by the benchmark scripts."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from evaluation.datasets import load
from evaluation.evaluator import Evaluation
from evaluation.registry import DATASETS
from pipeline.scoring.command import format_text
from pipeline.scoring.runner import evaluate_reader

PRESETS = ("paper", "default")


def run_benchmark(dataset: str, *protocols: str) -> None:
    """Print a set's scores under each preset. Cropped words need no detector, so they are read once."""
    parser = create_parser(f"Score the reader on {DATASETS[dataset].title} by {', '.join(protocols)}.")
    parser.add_argument("root", type=Path, metavar="ROOT", help="the data set's directory, as downloaded")
    parser.add_argument("--split", metavar="NAME", help="train, val or test (default: test, or the only one present)")
    args = parser.parse_args()
    with exit_on_error(parser):
        for preset in ("default",) if protocols == ("words",) else args.preset or PRESETS:
            evaluations = evaluate_preset(dataset, protocols, args.root, preset, args.workers, args.split)
            print(format_text(f"{DATASETS[dataset].title}: {preset} preset", evaluations), end="\n\n", flush=True)


def evaluate_preset(
    dataset: str, protocols: Sequence[str], root: Path, preset: str, workers: int | None, split: str | None = None
) -> list[Evaluation]:
    return evaluate_reader(dataset, protocols, load(dataset, root, split), {"preset": preset}, workers=workers)


def create_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--preset", action="append", choices=PRESETS, help="measure only this one (default: both)")
    parser.add_argument("--workers", type=int, metavar="N", help="worker processes (default: one for each core)")
    return parser


@contextmanager
def exit_on_error(parser: argparse.ArgumentParser) -> Iterator[None]:
    """Turn an `OSError` or `ValueError` into one line and exit status 2."""
    try:
        yield
    except (OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")
