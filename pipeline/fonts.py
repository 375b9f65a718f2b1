"""Selects installed fonts that cover a text, for labels in any script."""

import os
import re
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

from PIL import ImageFont, features

from recognition.bidi import is_right_to_left, order_words, reorder_characters

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

_FONT_SUFFIXES = (".ttf", ".otf", ".ttc")
# Sans-serif families of Linux, Windows and macOS, in order of preference. Other fonts are tried after them.
_PREFERRED_NAMES = (
    r"dejavusans\.|arial\.|liberationsans-regular",
    r"notosans(cjk|arabic|bengali|devanagari|hebrew|kannada|tamil|thai)?[a-z]{0,2}-regular",
    r"segoeui\.|nirmala\.|msyh\.|malgun\.|yugothr|leelawui|arial unicode|pingfang|hiragino sans|applesdgothic|kohinoor",
    r"sans|gothic|hei|lohit|wqy",
)
_UNSUITABLE_NAMES = re.compile("bold|italic|oblique|light|thin|emoji|lastresort")
_PROBE_SIZE = 12
_UNASSIGNED_CHARACTER = "\U0010fffd"


class FontSelector:
    """Searches `paths` in order, and remembers the fonts that were useful."""

    def __init__(self, paths: list[Path]) -> None:
        self._paths = paths
        self._used_paths = paths[:1]
        self._missing_scripts: set[str] = set()

    def split_runs(self, text: str, size: int) -> list[tuple[str, Font]]:
        """Return runs of `text` to draw from left to right, each with its font."""
        has_shaping = features.check("raqm")
        words = text.split(" ")
        runs = []
        for index in order_words(words):
            word_runs = self._split_word(words[index])
            for run, path in word_runs[:: -1 if is_right_to_left(words[index]) else 1]:
                drawn = _convert_to_ascii(run) if path is None else run if has_shaping else reorder_characters(run)
                runs.append((drawn, _load_font(path, size)))
            runs.append((" ", _load_font(None, size)))
        return runs[:-1]

    def _split_word(self, word: str) -> list[tuple[str, Path | None]]:
        """Use one font for the whole word if one covers it, since shaping does not cross fonts."""
        paths = [self._find_font(character) for character in word]
        for path in dict.fromkeys(paths):
            if path and all(_has_glyph(path, character) for character in word):
                return [(word, path)]
        groups = groupby(zip(word, paths, strict=True), lambda item: item[1])
        return [("".join(character for character, _ in group), path) for path, group in groups]

    def _find_font(self, character: str) -> Path | None:
        # The first word of a character's name is its script, such as HANGUL or CJK.
        script = unicodedata.name(character, "").partition(" ")[0]
        for path in self._used_paths + ([] if script in self._missing_scripts else self._paths):
            if _has_glyph(path, character):
                if path not in self._used_paths:
                    self._used_paths.append(path)
                return path
        self._missing_scripts.add(script)
        return None


@cache
def get_system_fonts() -> FontSelector:
    home = Path("~").expanduser()
    data_directories = (os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")
    directories = [
        *(Path(directory, "fonts") for directory in (*data_directories, f"{home}/.local/share")),
        home / ".fonts",
        *(Path(root, "Library/Fonts") for root in ("/System", "/", str(home))),
        Path(os.environ.get("WINDIR", "C:/Windows"), "Fonts"),
    ]
    paths = (path for directory in directories for path in directory.rglob("*"))
    return FontSelector(sorted((path for path in paths if path.suffix.lower() in _FONT_SUFFIXES), key=_rank_font))


def _rank_font(path: Path) -> tuple[bool, int, str]:
    name = path.name.lower()
    ranks = (rank for rank, pattern in enumerate(_PREFERRED_NAMES) if re.search(pattern, name))
    return bool(_UNSUITABLE_NAMES.search(name)), next(ranks, len(_PREFERRED_NAMES)), name


@lru_cache(maxsize=64)
def _load_font(path: Path | None, size: int) -> Font:
    return ImageFont.truetype(path, size) if path else ImageFont.load_default(size)


@lru_cache(maxsize=16)
def _load_probe(path: Path) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, _PROBE_SIZE, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=2**15)
def _has_glyph(path: Path, character: str) -> bool:
    """Return whether the font draws `character` differently from its missing-glyph box."""
    with suppress(OSError):  # A damaged font, or a bitmap font without that size.
        font = _load_probe(path)
        return bytes(font.getmask(character)) != bytes(font.getmask(_UNASSIGNED_CHARACTER))
    return False


def _convert_to_ascii(text: str) -> str:
    """Return what Pillow's built-in font can show: `text` without accents, and "?" for other characters."""
    letters = (character for character in unicodedata.normalize("NFKD", text) if not unicodedata.combining(character))
    return "".join(letters).encode("ascii", "replace").decode()
