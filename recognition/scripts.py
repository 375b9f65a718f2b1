"""Writing systems: the ISO 15924 script of text, and the glyphs that several scripts share."""

from bisect import bisect_right
from collections import Counter
from functools import cache

UNKNOWN = "\ufffd"  # stands for a run of characters outside the charset
COMMON = "Zyyy"  # digits, punctuation and symbols
UNSUPPORTED = "Zzzz"
LATIN = "Latn"
CYRILLIC = "Cyrl"
GREEK = "Grek"
ALPHABETS = (LATIN, CYRILLIC, GREEK)  # the scripts with letter case, which share glyphs
EAST_ASIAN = ("Hani", "Jpan", "Hang")  # the scripts that may be written in vertical columns
UNSPACED = ("Hani", "Jpan", "Thai")  # the scripts without spaces between words

# Pairs of a first and a last character. Regular expressions of this size would take long to compile.
_RANGES = {
    LATIN: ["AZ", "az", "\u00c0\u00d6", "\u00d8\u00f6", "\u00f8\u024f", "\u1e00\u1eff"],
    CYRILLIC: ["\u0400\u052f"],
    GREEK: ["\u0370\u03ff", "\u1f00\u1fff"],
    "Hani": ["\u3005\u3005", "\u3400\u9fff"],
    "Jpan": ["\u3041\u30fa", "\u30fc\u30fc"],
    "Hang": ["\uac00\ud7a3"],
    "Arab": ["\u0620\u06ff"],
    "Hebr": ["\u05d0\u05f4"],
    "Deva": ["\u0900\u0963", "\u0966\u097f"],
    "Beng": ["\u0980\u09ff"],
    "Taml": ["\u0b80\u0bff"],
    "Knda": ["\u0c80\u0cff"],
    "Thai": ["\u0e01\u0e3a", "\u0e40\u0e5b"],
}
SCRIPTS = tuple(_RANGES)
_SORTED_RANGES = sorted((bounds[0], bounds[1], script) for script, ranges in _RANGES.items() for bounds in ranges)
_RANGE_STARTS = [first for first, _, _ in _SORTED_RANGES]

# For each script, its letters that share a class, and the character that names the class.
HOMOGLYPHS = {
    LATIN: {"µ": "μ"},
    CYRILLIC: dict(zip("АВЕКМНОРСТХаеорсухІіЈјЅѕЁёЇї", "ABEKMHOPCTXaeopcyxIiJjSsËëÏï", strict=True)),
    GREEK: dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧοΪΫόΓΠΦ", "ABEZHIKMNOPTYXoÏŸóГПФ", strict=True)),
}
FULL_WIDTH = dict(zip("，：；！？（）", ",:;!?()", strict=True))
_VARIANTS = {"Ð": "Đ", "・": "·", "．": ".", "−": "-", "…": "...", "\u200c": "", "\u200d": ""}
_FOLD = str.maketrans(HOMOGLYPHS[LATIN] | HOMOGLYPHS[CYRILLIC] | HOMOGLYPHS[GREEK] | FULL_WIDTH | _VARIANTS)


@cache
def get_character_script(character: str) -> str:
    first, last, script = _SORTED_RANGES[bisect_right(_RANGE_STARTS, character) - 1]
    if first <= character <= last:
        return script
    return UNSUPPORTED if character == UNKNOWN or (character.isalpha() and character > "\u036f") else COMMON


def get_script(text: str) -> str:
    """Return the script of most of the letters. Kana, with or without Han, is Jpan."""
    if text.isascii():
        return LATIN if any(map(str.isalpha, text)) else COMMON
    counts = Counter(map(get_character_script, text))
    del counts[COMMON]
    if "Jpan" in counts:
        counts["Jpan"] += counts.pop("Hani", 0)
    return max(counts, key=counts.__getitem__, default=COMMON)


def is_ideograph(character: str) -> bool:
    """Whether `character` is a Han character or a Hangul syllable, of which there are thousands."""
    return "\u3400" <= character <= "\u9fff" or "\uac00" <= character <= "\ud7a3"


def fold_homoglyphs(text: str) -> str:
    """Replace each character by the one that names its class."""
    return text.translate(_FOLD)


def count_letters(text: str) -> int:
    """Count letters and digits. An ideograph counts twice, since it is as much evidence of text as two letters."""
    return sum(map(str.isalnum, text)) + (0 if text.isascii() else sum(map(is_ideograph, text)))
