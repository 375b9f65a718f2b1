"""The `evaluate` command. The scoring code is imported in `main`, so that `--help` stays fast."""

import argparse
from pathlib import Path

from evaluation.registry import DATASETS, PROTOCOLS
from pipeline.cli.options import add_reader_arguments, get_reader_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", choices=DATASETS, metavar="DATASET", help=f"{', '.join(DATASETS)} (your own images)")
    parser.add_argument("root", type=Path, metavar="ROOT", help="the data set's directory, as downloaded")
    parser.add_argument("--split", metavar="NAME", help="train, val or test (default: test, or the only one present)")
    parser.add_argument(
        "--protocol",
        action="append",
        default=[],
        choices=PROTOCOLS,
        metavar="NAME",
        help=f"{', '.join(PROTOCOLS)}; may be repeated (default: the set's own)",
    )
    parser.add_argument(
        "--level", choices=("lines", "words"), help="which boxes to score (default: as in the ground truth)"
    )
    parser.add_argument(
        "--results",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="score these instead of running the reader: JSON Lines, a competition's zip or list, or a directory of "
        "masks; repeat it to compare systems",
    )
    parser.add_argument("--mask-background", choices=("black", "white"), help="of saved masks (default: black)")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="tables, or a line per score")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a page with the worst images")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing report (never an input)")
    add_reader_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from pipeline.scoring.command import EvaluateConfig, run_evaluation

    config = EvaluateConfig(
        dataset=args.dataset,
        root=args.root,
        split=args.split,
        protocols=args.protocol,
        level=args.level,
        results=args.results,
        mask_background=args.mask_background,
        format=args.format,
        report=args.report,
        overwrite=args.overwrite,
        reader_options=get_reader_options(args),
        workers=args.workers,
        cluster=args.cluster,
    )
    return run_evaluation(config)
