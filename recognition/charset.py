"""The mapping between text and the network's classes."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from recognition.bidi import reorder_line
from recognition.scripts import UNKNOWN, fold_homoglyphs

ROTATED = "\ue000"  # the whole label of a crop that is upside down or on its side
ASCII = "".join(map(chr, range(32, 127)))
LATIN = ASCII + "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜŒßàáâãäåæçèéêëìíîïñòóôõöøùúûüÿœ€£°"
SYMBOLS = "€£¥₹₽₩₺₪₴₫฿¢°§©®™±×÷≤≥≠≈²³½¼¾«»¿¡•·№→←μ"
_PLAIN = str.maketrans("‘’´“”„–—", "'''\"\"\"--")


def normalize_text(text: str) -> str:
    """Compose accents, straighten quotes and dashes, and leave single spaces between words."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_PLAIN).split())


@dataclass(frozen=True)
class Charset:
    """Class 0 is the CTC blank and class 1 is UNKNOWN. `characters` follow.

    A `multiscript` charset (from model format 4) has ROTATED as class 2, gives identical glyphs one
    class, and encodes right-to-left text in visual order.
    """

    characters: str
    multiscript: bool = False

    BLANK = 0
    UNKNOWN_CLASS = 1
    ROTATED_CLASS = 2

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> "Charset":
        return cls(settings["characters"], "experts" in settings)

    def __len__(self) -> int:
        return len(self.symbols)

    @cached_property
    def symbols(self) -> str:
        """The character of each class, with NUL for the blank."""
        return "\0" + UNKNOWN + ROTATED * self.multiscript + self.characters

    @cached_property
    def classes(self) -> dict[str, int]:
        return dict(zip(self.symbols[1:], range(1, len(self)), strict=True))

    def fold(self, text: str) -> str:
        """Return `text` in the characters that name its classes."""
        return fold_homoglyphs(text) if self.multiscript else text

    def covers(self, text: str) -> bool:
        return self.classes.keys() >= set(self.fold(text))

    def encode(self, text: str) -> list[int]:
        text = self.fold(normalize_text(text))
        if self.multiscript:
            text = reorder_line(text)
        classes = self.classes
        known = "".join(character if character in classes else UNKNOWN for character in text)
        return [classes[character] for character in re.sub(f"{UNKNOWN}+", UNKNOWN, known)]

    def decode(self, classes: Iterable[int]) -> str:
        """Return the classes' characters: folded, and in visual order."""
        symbols = self.symbols
        return "".join([symbols[index] for index in classes if index])

    def extend(self, texts: Iterable[str]) -> "Charset":
        """Return a charset that also covers `texts`. Existing classes keep their indices."""
        missing = set(self.fold(" " + "".join(map(normalize_text, texts)))) - set(self.symbols)
        return replace(self, characters=self.characters + "".join(sorted(missing)))
