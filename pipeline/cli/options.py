"""The flags shared by every command that runs a `Reader`."""

import argparse
import math
from typing import Any

from recognition.languages import parse_languages

_READER_OPTIONS = ("preset", "detector", "recognizer", "allow", "lexicon", "languages", "min_confidence", "device")


def add_reader_arguments(
    parser: argparse.ArgumentParser, *, detects: bool = True, reads: bool = True, clusters: bool = True
) -> None:
    """Add the reader's flags, `--workers` and `--cluster`. A false keyword argument omits its flags."""
    group = parser.add_argument_group("reader")
    if detects:
        group.add_argument(
            "--preset", choices=("default", "paper"), help="paper: the published method, without the learned text prior"
        )
        group.add_argument("--detector", metavar="DIR", help="a model directory written by `train detector`")
    if reads:
        group.add_argument("--recognizer", metavar="DIR", help="a model directory written by `train recognizer`")
        group.add_argument("--allow", metavar="CHARS", help="read only these characters, such as 0123456789")
        group.add_argument("--lexicon", metavar="FILE", help="the expected words, one to a line")
        group.add_argument(
            "--languages", type=_parse_languages, metavar="CODES", help="read only these ISO 639-1 languages: pl,en"
        )
    if detects:
        group.add_argument(
            "--min-confidence", type=_parse_fraction, metavar="P", help="drop words with confidence below P (0 to 1)"
        )
    group = parser.add_argument_group("scale")
    group.add_argument("--device", choices=("cpu", "cuda"), help="where the networks run (default: cpu)")
    pool_group = group.add_mutually_exclusive_group()
    pool_group.add_argument(
        "--workers", type=_parse_count, metavar="N", help="worker processes (default: one for each core or GPU)"
    )
    if clusters:
        pool_group.add_argument("--cluster", metavar="ADDRESS", help="run on the Dask scheduler at ADDRESS")


def get_reader_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `Reader` that the user set."""
    return {name: value for name in _READER_OPTIONS if (value := getattr(args, name, None)) is not None}


def parse_positive_number(text: str) -> float:
    if not 0 < _parse_float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number above 0, not {text!r}")
    return float(text)


def _parse_languages(text: str) -> list[str]:
    try:
        return list(parse_languages(text.replace(",", " ").split()))
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _parse_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def _parse_fraction(text: str) -> float:
    if not 0 <= _parse_float(text) <= 1:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, not {text!r}")
    return float(text)


def _parse_float(text: str) -> float:
    """Return NaN, which fails every range check, if `text` is not a number."""
    try:
        return float(text)
    except ValueError:
        return math.nan
