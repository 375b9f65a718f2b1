"""Fonts as cached glyphs, and lines of text laid out in them. Raqm shapes the scripts that join or reorder."""

import io
import logging
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont, features

from recognition.bidi import order_words
from recognition.scripts import is_ideograph

EM = 44  # the font size, in pixels
_SUFFIXES = {".ttf", ".otf", ".ttc", ".woff", ".woff2"}
_PROBE = "AEHKMRSTaehknrst2357"
_NEEDS_SHAPING = re.compile("[\u0300-\u036f\u0590-\u109f\u1780-\u17ff]")
_SCRIPT_SLANT = 0.4
_MIN_BLOCK_SIZE = 12  # characters that a font needs in a block to be tried for it
_MIN_SIMILARITY = 0.15  # to a plain face; Latin letters below it are symbols
_MAX_DRAWS = 16
_SEGMENT_FAMILY = "DSEG"


class Glyph(NamedTuple):
    """The bitmap of a character, or of a shaped word."""

    bitmap: np.ndarray  # uint8 (height, width)
    left: int
    top: int  # from the baseline
    advance: float

    def transform(self, factor: float, degrees: float = 0, lift: float = 0) -> "Glyph":
        """Return the glyph scaled about its origin, rotated about its center, and raised by `lift` pixels."""
        height, width = self.bitmap.shape
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, factor)
        size = np.ceil(abs(matrix[:, :2]) @ (width, height)).astype(int)
        matrix[:, 2] += (size - (width, height)) / 2
        left, top = factor * np.array([self.left + width / 2, self.top + height / 2]) - size / 2
        return Glyph(cv2.warpAffine(self.bitmap, matrix, size), round(left), round(top - lift), factor * self.advance)


class TextLayout(NamedTuple):
    bitmap: np.ndarray  # uint8 (height, width), cropped to the text
    boxes: np.ndarray  # int (glyph_count, 4): left, top, right, bottom of each character or shaped word
    baseline: int = 0  # the row of the baseline in `bitmap`


class FontFile(NamedTuple):
    path: Path | None  # None for Pillow's built-in font
    family: str
    style: tuple[object, ...]  # equal for the files into which a web font is split
    characters: str
    latin_weight: float | None = None  # how often to draw it for Latin text; None if it has no Latin letters
    capitals_only: bool = False


def needs_shaping(text: str) -> bool:
    return not text.isascii() and bool(_NEEDS_SHAPING.search(text))


class Font:
    """One style of a family, from one file or several."""

    def __init__(self, files: Sequence[FontFile]) -> None:
        files = sorted(files, key=lambda file: file.latin_weight is None)
        self.family = files[0].family
        self.latin_weight = files[0].latin_weight
        self.capitals_only = files[0].capitals_only
        self.characters = frozenset("".join(file.characters for file in files) + " ")
        self._files = [(file.path, frozenset(file.characters)) for file in files]
        self._faces: dict[tuple[Path | None, ImageFont.Layout | None], ImageFont.FreeTypeFont] = {}
        self._glyphs: dict[str, Glyph | None] = {}

    def _get_face(self, text: str) -> ImageFont.FreeTypeFont | None:
        """The basic layout engine, which serves single characters, takes half the time of Raqm's."""
        engine = ImageFont.Layout.BASIC if len(text) == 1 else None
        for path, characters in self._files:
            if characters.issuperset(text):
                if (path, engine) not in self._faces:
                    self._faces[path, engine] = ImageFont.truetype(io.BytesIO(_read_font(path)), EM, 0, "", engine)
                return self._faces[path, engine]
        return None

    def _render(self, text: str) -> Glyph | None:
        image = Image.new("L", ((len(text) + 2) * EM, 3 * EM))
        try:
            if (face := self._get_face(text)) is None:
                return None
            ImageDraw.Draw(image).text((EM, 2 * EM), text, 255, face, anchor="ls")
        except OSError:  # FreeType refuses a damaged outline.
            return None
        if (box := image.getbbox()) is None:
            return None
        advance = face.getlength(text)
        return Glyph(np.asarray(image.crop(box)), box[0] - EM, box[1] - 2 * EM, advance)

    def get_glyph(self, character: str) -> Glyph | None:
        """Return None if the font lacks `character`."""
        if character not in self._glyphs:
            self._glyphs[character] = self._render(character)
        return self._glyphs[character]

    def covers(self, text: str) -> bool:
        if not self.characters.issuperset(text):
            return False
        if needs_shaping(text):
            return all(any(known.issuperset(word) for _, known in self._files) for word in text.split())
        return all(self.get_glyph(character) for character in text if character != " ")

    def get_space_width(self) -> float:
        face = self._get_face(" ")
        return face.getlength(" ") if face else 0.27 * EM

    def lay_out(
        self,
        text: str,
        tracking: float = 0,
        space: float = 0.3 * EM,
        vary: Callable[[int, Glyph], Glyph] | None = None,
        shaped: bool = False,
    ) -> TextLayout:
        """Lay out `text`, given in logical order, with `tracking` pixels between glyphs.

        `vary(index, glyph)` may alter each glyph. Words that need it, or all if `shaped`, are shaped as one glyph.
        Raises ValueError if a glyph is missing.
        """
        words = text.split(" ")
        placed: list[tuple[np.ndarray, int, int]] = []
        pen = 0.0
        for word in (words[index] for index in order_words(words)):
            is_shaped = len(word) > 1 and (shaped or needs_shaping(word))
            for glyph in [self._render(word)] if is_shaped else map(self.get_glyph, word):
                if glyph is None:
                    raise ValueError(f"the font {self.family} cannot render {word!r}")
                bitmap, left, top, advance = vary(len(placed), glyph) if vary else glyph
                placed.append((bitmap, round(pen + left), top))
                pen += advance + tracking
            pen += space + 1.5 * max(tracking, 0)
        boxes = np.array([(x, y, x + bitmap.shape[1], y + len(bitmap)) for bitmap, x, y in placed])
        left, top = boxes[:, :2].min(axis=0).tolist()
        boxes -= (left, top, left, top)
        canvas = np.zeros(boxes[:, :1:-1].max(axis=0), np.uint8)
        for bitmap, x, y in placed:
            window = canvas[y - top : y - top + len(bitmap), x - left : x - left + bitmap.shape[1]]
            np.maximum(window, bitmap, out=window)
        return TextLayout(canvas, boxes, -top)


def _read_font(path: Path | None) -> bytes:
    return path.read_bytes() if path else ImageFont.load_default(EM).font_bytes  # type: ignore[union-attr]


def _remove_slant(bitmap: np.ndarray, slant: float) -> np.ndarray:
    height, width = bitmap.shape
    sheared = cv2.warpAffine(bitmap, np.array([[1, slant, 0], [0, 1, 0]]), (width + height, height))
    left, _, width, _ = cv2.boundingRect(sheared)
    return sheared[:, left : left + max(width, 1)]


def _describe_shapes(font: Font, characters: str, slant: float = 0) -> np.ndarray | None:
    """Return a unit vector for each character's outline, float (len(characters), 64), or None if one is missing."""
    glyphs = [font.get_glyph(character) for character in characters]
    bitmaps = (_remove_slant(glyph.bitmap, slant) if slant else glyph.bitmap for glyph in glyphs if glyph)
    thumbnails = [cv2.resize(bitmap, (8, 8), interpolation=cv2.INTER_AREA).ravel() for bitmap in bitmaps]
    if len(thumbnails) < len(glyphs):
        return None
    centered = thumbnails - np.mean(thumbnails, axis=1, keepdims=True)
    return centered / (np.linalg.norm(centered, axis=1, keepdims=True) + 1e-6)


@cache
def _describe_plain_shapes() -> np.ndarray | None:
    return _describe_shapes(Font([FontFile(None, "", (), _PROBE)]), _PROBE)


def _is_capitals_only(font: Font) -> bool:
    """Whether the lower case is drawn as capitals, large or small."""
    short, tall = map(font.get_glyph, "xh")
    if short and tall and len(tall.bitmap) < 1.1 * len(short.bitmap):
        return True
    lower, upper = (_describe_shapes(font, letters) for letters in ("aehnr", "AEHNR"))
    return lower is not None and upper is not None and float((lower * upper).sum(axis=1).mean()) > 0.75


def index_font(path: Path | None) -> FontFile | None:
    """Return None for a file without readable outlines. Ornate and hairline faces get a low `latin_weight`."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    try:
        tables = TTFont(io.BytesIO(_read_font(path)), fontNumber=0, lazy=True)
        name = tables["name"].getBestFullName()
        style = (path and path.parent, name, tables["OS/2"].usWeightClass, tables["head"].macStyle)
        file = FontFile(path, name.split()[0], style, "".join(map(chr, tables.getBestCmap())))
    except Exception:  # fontTools raises whatever a damaged table causes.
        return None
    font = Font([file])
    shapes = _describe_shapes(font, _PROBE)
    letter = font.get_glyph("H")
    if shapes is None or letter is None:
        return file
    similarity = float((shapes * _describe_plain_shapes()).sum(axis=1).mean())
    if similarity < 2 * _MIN_SIMILARITY and (upright := _describe_shapes(font, _PROBE, _SCRIPT_SLANT)) is not None:
        similarity = max(similarity, float((upright * _describe_plain_shapes()).sum(axis=1).mean()))
    weight = (
        min(similarity + 0.25, 0.8) ** 1.5 * min(letter.bitmap.mean() / 80, 1) if similarity > _MIN_SIMILARITY else 0
    )
    return file._replace(latin_weight=weight, capitals_only=_is_capitals_only(font))


@cache
def _get_block(character: str) -> int:
    """Return the index of the run of 128 code points. All of Han is one block, and so is Hangul."""
    if is_ideograph(character):
        character = "가" if character >= "가" else "一"
    return ord(character) >> 7


class FontCollection:
    """The fonts under `paths`, or else Pillow's built-in one.

    A path, and a family within it, is drawn more often the more fonts it has, but less than in proportion.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self.fonts: list[Font] = []
        self.segment_fonts: list[Font] = []  # seven-segment faces, which are used for digits only
        self._weights: list[float] = []
        for group in [_load_fonts(path) for path in paths] or [[Font([file]) for file in [index_font(None)] if file]]:
            self.segment_fonts += [font for font in group if font.family.startswith(_SEGMENT_FAMILY)]
            fonts = [font for font in group if not font.family.startswith(_SEGMENT_FAMILY)]
            family_sizes = Counter(font.family for font in fonts)
            self.fonts += fonts
            self._weights += [family_sizes[font.family] ** -0.4 * len(family_sizes) ** -0.5 for font in fonts]
        self.fonts = self.fonts or self.segment_fonts
        self._weights = self._weights or [1.0] * len(self.fonts)
        if not self.fonts:
            raise ValueError(f"no usable fonts in {', '.join(map(str, paths))}")
        self._blocks = [Counter(map(_get_block, font.characters)) for font in self.fonts]
        self._candidates: dict[int, tuple[list[Font], list[float]]] = {}

    def choose_font(self, text: str, rng: random.Random) -> Font | None:
        """Return a font that covers `text`, if one of a few draws does."""
        if needs_shaping(text) and not features.check("raqm"):
            raise ValueError(f"rendering {text!r} needs Pillow with Raqm: install FriBiDi (libfribidi0 on Debian)")
        block = _get_block(max(filter(str.isalpha, text), default=max(text)))
        if block not in self._candidates:
            self._candidates[block] = self._find_candidates(block)
        fonts, weights = self._candidates[block]
        draws = (rng.choices(fonts, cum_weights=weights)[0] for _ in range(_MAX_DRAWS if fonts else 0))
        return next((font for font in draws if font.covers(text)), None)

    def _find_candidates(self, block: int) -> tuple[list[Font], list[float]]:
        is_alphabet = block <= _get_block("я") or block in (_get_block("ạ"), _get_block("€"))
        is_symbols = _get_block("•") <= block <= _get_block("➿")
        fonts = []
        weights = []
        for font, weight, blocks in zip(self.fonts, self._weights, self._blocks, strict=True):
            if is_alphabet and font.latin_weight is not None:
                weight *= font.latin_weight
            # East Asian fonts draw Greek and Cyrillic at full width.
            is_wide = block in (_get_block("λ"), _get_block("я")) and blocks[_get_block("あ")] > 0
            if weight and blocks[block] >= (1 if is_symbols else _MIN_BLOCK_SIZE) and not is_wide:
                fonts.append(font)
                weights.append(weight)
        return fonts, list(accumulate(weights))


def _load_fonts(path: Path) -> list[Font]:
    paths = [
        file for file in (sorted(path.rglob("*")) if path.is_dir() else [path]) if file.suffix.lower() in _SUFFIXES
    ]
    styles = defaultdict(list)
    with ProcessPoolExecutor() as pool:
        for file in filter(None, pool.map(index_font, paths, chunksize=8)):
            styles[file.style].append(file)
    return [Font(files) for files in styles.values()]
