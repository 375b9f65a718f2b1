"""Scores whole pages as one minus the word error rate of their text, so that reading order counts.

python -m benchmarks.pages [--layouts NAME...] [--count N] [--fonts PATH...] [--receipts ROOT] [--peers PYTHON]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

from rapidfuzz.distance import Levenshtein

from benchmarks.page_layouts import LAYOUTS, generate_page
from evaluation.datasets import load

_ROOT = Path(__file__).resolve().parents[1]
_ENGINE_SCRIPT = _ROOT / "benchmarks" / "speed" / "engines.py"
_PEERS = ("faster-paddle", "rapidocr")
_DEFAULT_CORPUS = [Path("/usr/share/common-licenses", name) for name in ("Apache-2.0", "GFDL-1.3", "Artistic")]
_MAX_WORD_LENGTH = 16


def score_text(text: str, ground_truth: str) -> float:
    """Return one minus the word error rate, or 0 if that is negative. Case and punctuation count."""
    expected_words = ground_truth.split()
    return max(0.0, 1 - Levenshtein.distance(text.split(), expected_words) / len(expected_words))


def sort_words(text: str) -> str:
    return " ".join(sorted(text.split()))


def find_fonts(paths: Sequence[Path]) -> list[Path]:
    """Return the font files among and below `paths`."""
    files = (file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    fonts = [file for file in files if file.suffix.lower() in (".ttf", ".otf") and "Math" not in file.name]
    if not fonts:
        raise ValueError(f"no .ttf or .otf file in {', '.join(map(str, paths))}")
    return fonts


def read_corpus(paths: Sequence[Path]) -> list[str]:
    """Return the words of text files, without rules of dashes, URLs and other long tokens."""
    words = (word for path in paths for word in path.read_text("utf-8").split())
    return [word for word in words if len(word) <= _MAX_WORD_LENGTH and any(map(str.isalnum, word))]


def write_pages(args: argparse.Namespace, directory: Path) -> Iterator[tuple[str, dict[Path, str]]]:
    """Yield each set's name, and its images with their ground truth."""
    for layout in args.layouts:
        font_paths = find_fonts(args.fonts)
        corpus = read_corpus(args.text)
        ground_truth = {}
        for seed in range(args.seed, args.seed + args.count):
            page = generate_page(layout, seed, font_paths, corpus)
            path = directory / f"{layout}-{seed}.png"
            page.render().save(path, compress_level=1)
            path.with_suffix(".txt").write_text(page.text, "utf-8")
            ground_truth[path] = page.text
        yield layout, ground_truth
    if args.receipts:
        samples = sorted(load("icdar", args.receipts), key=lambda sample: str(sample.image))[:: args.step]
        texts = (" ".join(item.text or "" for item in sample.items).upper() for sample in samples)
        yield (
            "receipts",
            {sample.image.resolve(): text for sample, text in zip(samples, texts, strict=True) if sample.image},
        )


def run_engine(engine: str, interpreter: str, images: Sequence[Path]) -> tuple[list[str], float]:
    """Return each image's text, and the seconds that one process takes to start and read them all."""
    script = ["-m", ".".join(_ENGINE_SCRIPT.relative_to(_ROOT).with_suffix("").parts)]
    command = [interpreter, *(script if engine == "ours" else [str(_ENGINE_SCRIPT)]), engine, "cold", *map(str, images)]
    start = time.perf_counter()
    process = subprocess.run(command, capture_output=True, text=True, cwd=_ROOT)
    seconds = time.perf_counter() - start
    if process.returncode:
        raise OSError(f"{engine} failed: {process.stderr.strip()}")
    return [json.loads(line)["text"] for line in process.stdout.splitlines()], seconds


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--layouts", nargs="*", choices=LAYOUTS, default=list(LAYOUTS), metavar="NAME", help=", ".join(LAYOUTS))
    add("--count", type=int, default=8, metavar="N", help="pages of each layout (default: 8)")
    add("--seed", type=int, default=0, metavar="N", help="the first page's seed (default: 0)")
    add("--fonts", type=Path, nargs="+", default=[Path("/usr/share/fonts")], metavar="PATH", help="Latin text fonts")
    add("--text", type=Path, nargs="+", default=_DEFAULT_CORPUS, metavar="FILE", help="prose (default: licenses)")
    add("--receipts", type=Path, metavar="ROOT", help="SROIE images and labels, scored in upper case")
    add("--step", type=int, default=1, metavar="N", help="score every Nth receipt")
    add("--peers", metavar="PYTHON", help="an interpreter that has faster-paddle and rapidocr")
    add("--save", type=Path, metavar="DIR", help="keep the pages, their ground truth and each engine's text")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    interpreters = {"ours": sys.executable} | dict.fromkeys(_PEERS if args.peers else (), args.peers)
    print("| Pages | Count | Engine | 1 - WER | Lowest | Order ignored | Seconds |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = (args.save or Path(temporary_directory)).resolve()
        directory.mkdir(parents=True, exist_ok=True)
        for name, ground_truth in write_pages(args, directory):
            for engine, interpreter in interpreters.items():
                texts, seconds = run_engine(engine, interpreter, list(ground_truth))
                scores = []
                unordered_scores = []
                for (image, expected), text in zip(ground_truth.items(), texts, strict=True):
                    (directory / f"{image.stem}.{engine}.txt").write_text(text, "utf-8")
                    predicted = text.upper() if name == "receipts" else text
                    scores.append(score_text(predicted, expected))
                    unordered_scores.append(score_text(sort_words(predicted), sort_words(expected)))
                columns = f"{mean(scores):.3f} | {min(scores):.3f} | {mean(unordered_scores):.3f} | {seconds:.1f}"
                print(f"| {name} | {len(scores)} | {engine} | {columns} |", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
