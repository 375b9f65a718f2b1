"""Scores `run` by exact lines on clean rendered signs, in each word list's language, and on serial codes.

python -m benchmarks.signs WORDS... --fonts PATH...
"""

import argparse
import random
import string
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import exit_on_error
from pipeline import Reader
from pipeline.training.synthesis.fonts import EM, FontCollection
from pipeline.training.synthesis.texts import WordList
from recognition.scripts import ALPHABETS, UNSPACED
from recognition.wordlist import read_words

_LINE_COUNT = 3
_VOCABULARY_SIZE = 5000
_CODE_CHARACTERS = string.digits * 2 + "ABCDEFGHJKLMNPRSTUVWXYZ"


def sample_phrase(word_list: WordList, rng: random.Random) -> str:
    words = rng.choices(word_list.words[:_VOCABULARY_SIZE], k=rng.randint(2, 3))
    text = ("" if word_list.script in UNSPACED else " ").join(words)
    return word_list.apply_case(text, rng.choice(["upper", "title"])) if word_list.script in ALPHABETS else text


def sample_code(rng: random.Random) -> str:
    return "".join(rng.choices(_CODE_CHARACTERS, k=rng.randint(8, 12)))


def render_sign(lines: list[str], fonts: FontCollection, rng: random.Random) -> np.ndarray | None:
    """Return centered lines of 28 to 60 pixels, uint8 (H, W, 3), or None if no font covers them."""
    if (font := fonts.choose_font(" ".join(lines), rng)) is None or font.capitals_only:
        return None
    layouts = [font.lay_out(line, space=font.get_space_width()) for line in lines]
    width = max(layout.bitmap.shape[1] for layout in layouts) + 4 * EM
    mask = np.zeros((2 * EM * (len(lines) + 1), width), np.uint8)
    for index, layout in enumerate(layouts):
        top = round((2.4 + 1.8 * index) * EM) - layout.baseline
        left = (width - layout.bitmap.shape[1]) // 2
        mask[top : top + len(layout.bitmap), left : left + layout.bitmap.shape[1]] |= layout.bitmap
    scale = rng.uniform(28, 60) / EM
    alpha = cv2.resize(mask, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)[..., None] / 255
    colors = [[rng.randint(*limits) for _ in "rgb"] for limits in rng.sample([(0, 90), (200, 255)], 2)]
    return (alpha * colors[0] + (1 - alpha) * colors[1]).astype(np.uint8)


def score_signs(reader: Reader, sample_line: Callable[[random.Random], str], fonts: FontCollection, count: int) -> str:
    rng = random.Random(0)
    matches: list[bool] = []
    for _ in range(10 * count):
        lines = [sample_line(rng) for _ in range(_LINE_COUNT)]
        if len(matches) < count * _LINE_COUNT and (image := render_sign(lines, fonts, rng)) is not None:
            predictions = reader.run(image).text.splitlines()
            matches += [line in predictions for line in lines]
    return f"{len(matches)} | {np.mean(matches):.3f}" if matches else "0 | no font"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", type=Path, nargs="+", metavar="WORDS", help="a language's words, commonest first")
    parser.add_argument("--fonts", type=Path, nargs="+", required=True, metavar="PATH")
    parser.add_argument("--count", type=int, default=20, help="signs for each language (default: %(default)s)")
    parser.add_argument("--recognizer", type=Path, metavar="DIR")
    args = parser.parse_args()
    with exit_on_error(parser):
        reader = Reader(recognizer=args.recognizer)
        fonts = FontCollection(args.fonts)
        samplers = {path.stem: partial(sample_phrase, WordList(read_words(path))) for path in args.words}
        print("| Text | Lines | Exact |\n|---|---|---|")
        for name, sample_line in [*samplers.items(), ("serial codes", partial(sample_code))]:
            print(f"| {name} | {score_signs(reader, sample_line, fonts, args.count)} |", flush=True)


if __name__ == "__main__":
    main()
