"""The `train` command's options."""

import argparse
import filecmp
import importlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path

from pipeline.output.overwrite import OverwritePolicy, open_locked
from pipeline.training.config import FAST, Run, TrainingConfig, WordSource
from recognition.scripts import SCRIPTS

_LOCK = ".lock"
_DATA = "a directory of images with ICDAR-format ground truth, or DATASET:ROOT as in `evaluate`"


def _parse_positive(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return value


def _parse_fraction(text: str) -> float:
    if (value := _parse_positive(text)) > 1:
        raise argparse.ArgumentTypeError(f"{text} is more than 1")
    return value


def _parse_word_source(text: str) -> WordSource:
    name, _, weight = text.rpartition("=")
    return (
        WordSource(Path(name), _parse_positive(weight)) if name and not Path(text).exists() else WordSource(Path(text))
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    models = parser.add_subparsers(dest="model", required=True, metavar="MODEL")
    recognizer = _add_model_parser(
        models, "recognizer", "the CRNN that reads crops", f"a list of crops and labels, {_DATA}", 32
    )
    recognizer.add_argument(
        "--backgrounds", type=Path, metavar="DIR", help="images without text, to paint rendered words on"
    )
    recognizer.add_argument(
        "--latin",
        action="store_true",
        help="keep the starting model's charset (Latin, from scratch), and teach other characters as unknown",
    )
    recognizer.add_argument(
        "--only",
        choices=[*SCRIPTS, FAST],
        metavar="NETWORK",
        help=f"train only the network for a script ({', '.join(SCRIPTS)}), or the `{FAST}` one for clear print",
    )
    recognizer.add_argument(
        "--deepen",
        action="count",
        default=0,
        help="add four convolutions to the network of --start, which keeps what it has learnt; may be repeated",
    )
    recognizer.add_argument(
        "--sift",
        action="store_true",
        help="draw twice the crops and learn from the harder half: for long CPU runs of a model that reads well",
    )
    detector = _add_model_parser(models, "detector", "the text prior and its classifiers", _DATA, 12)
    detector.add_argument(
        "--preset",
        choices=["default", "paper"],
        default="default",
        help="paper: fit only that preset's classifiers",
    )


def _add_model_parser(
    models: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, what: str, data: str, batch: int
) -> argparse.ArgumentParser:
    parser = models.add_parser(name, help=what, description=f"Train {what}. Run the same command again to resume.")
    add = parser.add_argument
    add("--output", type=Path, required=True, metavar="DIR", help=f"the model directory to write, for --{name}")
    add("--data", nargs="+", action="extend", default=[], metavar="SOURCE", help=f"data to fit: {data}")
    add("--val", nargs="+", action="extend", default=[], metavar="SOURCE", help="data to score after each interval")
    add(
        "--fonts",
        nargs="+",
        action="extend",
        default=[],
        type=Path,
        metavar="PATH",
        help="font files or directories to render text with",
    )
    add(
        "--words",
        nargs="+",
        action="extend",
        default=[],
        type=_parse_word_source,
        metavar="FILE[=WEIGHT]",
        help="words to render, a file for each language: UTF-8, one a line, commonest first",
    )
    add(
        "--rendered",
        type=_parse_fraction,
        metavar="FRACTION",
        help="the fraction of samples with rendered text, above 0 and up to 1",
    )
    add("--start", default="shipped", metavar="FROM", help="shipped (the default), scratch, or a model directory")
    add(
        "--minutes",
        type=_parse_positive,
        default=15,
        help="training time in all, over every resumption (default: %(default)s)",
    )
    add(
        "--interval",
        type=_parse_positive,
        default=3,
        metavar="MINUTES",
        help="time between checkpoints (default: %(default)s)",
    )
    add(
        "--batch",
        type=lambda text: math.ceil(_parse_positive(text)),
        default=batch,
        metavar="N",
        help="samples a step (default: %(default)s)",
    )
    add("--rate", type=_parse_positive, help="peak learning rate (default: 0.004 from scratch, else 0.001)")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="where to train (default: %(default)s)")
    add(
        "--threads",
        type=lambda text: math.ceil(_parse_positive(text)),
        metavar="N",
        help="CPU threads, or with cuda the processes that draw samples (default: all cores)",
    )
    return parser


def _is_copy(file: Path, *directories: Path | None) -> bool:
    """Whether another model directory holds the same file, so that replacing this one loses nothing."""
    others = [directory / file.name for directory in directories if directory and (directory / file.name).exists()]
    return any(not other.samefile(file) and filecmp.cmp(file, other, shallow=False) for other in others)


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Refuse a second run into `directory` while this one lasts. A run that writes nothing leaves nothing."""
    is_new = not directory.exists()
    lock = open_locked(directory / _LOCK)
    try:
        yield
    finally:
        lock.close()
        (directory / _LOCK).unlink(missing_ok=True)
        if is_new and not any(directory.iterdir()):
            directory.rmdir()


def main(args: argparse.Namespace) -> int:
    try:
        import cv2
        import torch

        from detection.paper.detector import CLASSIFIERS as PAPER_CLASSIFIERS
        from ocrbase.models import NETWORK
        from pipeline.training.loop import CHECKPOINT

        trainer = importlib.import_module(f"pipeline.training.{args.model}.train")
    except ModuleNotFoundError as error:
        raise ValueError(f"training needs {error.name}: install the project with its `train` extra") from error
    if args.device == "cuda":
        if not torch.cuda.is_available():
            raise ValueError("device cuda needs a CUDA build of torch and a GPU")
        torch.set_float32_matmul_precision("high")
    cv2.setNumThreads(1)
    if args.threads:
        torch.set_num_threads(args.threads)
    torch.manual_seed(0)
    shipped = importlib.import_module(
        "detection" if args.model == "detector" else "recognition"
    ).DEFAULT_MODEL_DIRECTORY
    args.start = {"scratch": None, "shipped": shipped}.get(args.start, Path(args.start))
    paper = getattr(args, "preset", None) == "paper"
    OverwritePolicy([shipped]).check_not_input(args.output)
    if paper and (fitted := args.output / PAPER_CLASSIFIERS).exists() and not _is_copy(fitted, args.start, shipped):
        raise ValueError(f"{args.output} already holds fitted paper classifiers: choose another --output")
    if not paper and (args.output / NETWORK).exists() and not (args.output / CHECKPOINT).exists():
        raise ValueError(f"{args.output} already holds a model, and no checkpoint to resume: choose another --output")
    rate = args.rate or (0.001 if args.start else 0.004)
    config = TrainingConfig(**{f.name: getattr(args, f.name) for f in fields(TrainingConfig) if f.name in args})
    with lock_directory(args.output):
        trainer.train(config, Run(args.output, args.minutes, args.interval, rate, args.device))
    return 0
