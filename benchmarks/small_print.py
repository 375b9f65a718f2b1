"""Scores `run` on screenshots and pages that Pillow renders, whose print is small beside the image.

python -m benchmarks.small_print WORDS FONT...
"""

import argparse
import random
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from benchmarks.common import exit_on_error
from evaluation.protocols import score_bag_of_words
from pipeline import Reader
from recognition.wordlist import read_words

_KINDS = [  # name, size, font size, and whether it is a paragraph
    ("Screenshot, labels", (1920, 1080), 14, False),
    ("Screenshot, paragraph", (1920, 1080), 14, True),
    ("4K screenshot, labels", (3840, 2160), 20, False),
    ("A4 at 300 dpi, paragraph", (2480, 3508), 33, True),
    ("12 megapixels, labels", (4000, 3000), 40, False),
]


def render_image(
    size: tuple[int, int], font: ImageFont.FreeTypeFont, is_paragraph: bool, words: list[str], rng: random.Random
) -> tuple[Image.Image, str]:
    """Return an image of twenty lines or scattered labels, dark on light or the reverse, and its text."""
    background, foreground = rng.sample([rng.randint(0, 60), rng.randint(200, 255)], 2)
    image = Image.new("L", size, background)
    texts = []
    for row, cell in enumerate(rng.sample(range(40), 20)):
        texts.append(" ".join(rng.choices(words, k=10 if is_paragraph else rng.randint(1, 2))).capitalize())
        x, y = (0, 1.3 * font.size * row) if is_paragraph else (cell % 4 * size[0] // 4, cell // 4 * size[1] // 10)
        ImageDraw.Draw(image).text((20 + x, 20 + y), texts[-1], foreground, font)
    return image, " ".join(texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", type=Path, metavar="WORDS", help="most frequent first; the first 5,000 are used")
    parser.add_argument("fonts", type=Path, nargs="+", metavar="FONT")
    args = parser.parse_args()
    rng = random.Random(0)
    with exit_on_error(parser):
        reader = Reader()
        words = read_words(args.words)[:5000]
        print("| Image | Pixels | Font size | Word F |\n|---|---|---|---|")
        for name, size, font_size, is_paragraph in _KINDS:
            fonts = (ImageFont.truetype(path, font_size) for path in args.fonts)
            samples = [render_image(size, font, is_paragraph, words, rng) for font in fonts]
            predictions = [reader.run(image).text for image, _ in samples]
            score = score_bag_of_words([ground_truth for _, ground_truth in samples], predictions)["f"]
            print(f"| {name} | {size[0]} × {size[1]} | {font_size} | {score:.3f} |")


if __name__ == "__main__":
    main()
