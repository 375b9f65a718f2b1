"""Assigns words to scripts, which are named as in MLT's ground truth."""

import unicodedata
from collections.abc import Collection, Iterable
from functools import cache

from evaluation.protocols.text import REPLACEMENT_CHARACTER

# Keyed by a word of the character's Unicode name.
_SCRIPTS = {
    **{name.upper(): name for name in ("Latin", "Arabic", "Cyrillic", "Greek", "Hebrew", "Kannada", "Tamil", "Thai")},
    "BENGALI": "Bangla",
    "DEVANAGARI": "Hindi",
    "HANGUL": "Korean",
    "HIRAGANA": "Japanese",
    "KATAKANA": "Japanese",
    "CJK": "Chinese",
    "IDEOGRAPHIC": "Chinese",
}


def identify_script(text: str, image_scripts: Collection[str | None] = ()) -> str:
    """Return the script of `text`; "Mixed" for several, "Symbols" for none, and "Unknown" for U+FFFD.

    ASCII digits alone are Latin, as in MLT. Han characters are Japanese or Korean beside kana or Hangul, and also if
    `image_scripts`, the scripts of the image's ground truth, has Japanese and not Chinese.
    """
    scripts = set(filter(None, map(_get_character_script, text)))
    if scripts == {"Chinese"} and "Japanese" in image_scripts and "Chinese" not in image_scripts:
        return "Japanese"
    if scripts & {"Japanese", "Korean"}:
        scripts.discard("Chinese")
    if not scripts:
        return "Latin" if any(map(str.isdigit, text)) else "Symbols"
    return scripts.pop() if len(scripts) == 1 else "Mixed"


def needs_breakdown(scripts: Iterable[str | None]) -> bool:
    """Return whether ground truth in `scripts` is scored by script: whether any of it is not Latin."""
    return not set(scripts) <= {"Latin", "Symbols", None}


@cache
def _get_character_script(character: str) -> str | None:
    if character == REPLACEMENT_CHARACTER:
        return "Unknown"
    if not character.isalnum():
        return None
    name = unicodedata.name(unicodedata.normalize("NFKC", character)[0], "")
    default = "Other" if unicodedata.category(character) in ("Lu", "Ll", "Lo") else None
    return next((script for keyword, script in _SCRIPTS.items() if keyword in name), default)
