"""Scores a recognizer on words that Pillow renders in given fonts, such as fonts kept out of its training.

python -m benchmarks.rendered_words WORDS FONT... --recognizer DIR
"""

import argparse
import random
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from benchmarks.common import exit_on_error
from pipeline import Reader
from recognition.wordlist import read_words


def render_word(text: str, font: Path, rng: random.Random) -> Image.Image:
    """20 to 48 pixels high, dark on light or the reverse, a little blurred and rotated by up to 3 degrees."""
    face = ImageFont.truetype(font, rng.randint(20, 48))
    left, top, right, bottom = map(int, face.getbbox(text))
    background, foreground = rng.sample([rng.randint(0, 90), rng.randint(160, 255)], 2)
    image = Image.new("L", (right - left + 8, bottom - top + 8), background)
    ImageDraw.Draw(image).text((4 - left, 4 - top), text, foreground, face)
    image = image.rotate(rng.uniform(-3, 3), Image.Resampling.BILINEAR, expand=True, fillcolor=background)
    return image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.8)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", type=Path, metavar="WORDS")
    parser.add_argument("fonts", type=Path, nargs="+", metavar="FONT")
    parser.add_argument("--recognizer", type=Path, metavar="DIR")
    args = parser.parse_args()
    rng = random.Random(0)
    with exit_on_error(parser):
        reader = Reader(recognizer=args.recognizer)
        words = rng.choices(read_words(args.words), k=1000)
        texts = [rng.choice([word, word.upper(), word.capitalize()]) for word in words]
        correct_count = sum(reader.read(render_word(text, rng.choice(args.fonts), rng)).text == text for text in texts)
        print(f"{correct_count / len(texts):.1%} of {len(texts)} words read exactly, in {len(args.fonts)} fonts")


if __name__ == "__main__":
    main()
