"""The languages that `languages` accepts, by ISO 639-1 code, and the letters of each."""

import string
from collections.abc import Iterable

from recognition.scripts import COMMON, get_character_script

_VIETNAMESE = "àáâãèéêìíòóôõùúýăđĩũơư" + "".join(map(chr, range(0x1EA1, 0x1EFA, 2)))
# The letters beyond a to z.
_LATIN_LETTERS = {
    "ca": "àçèéíïòóúü",
    "cs": "áčďéěíňóřšťúůýž",
    "da": "åæéø",
    "de": "äöüß",
    "en": "",
    "es": "áéíñóúü",
    "et": "äõöüšž",
    "fi": "åäöšž",
    "fr": "àâæçèéêëîïôœùûüÿ",
    "hr": "čćđšž",
    "hu": "áéíóöőúüű",
    "id": "",
    "it": "àèéìíòóùú",
    "lt": "ąčęėįšųūž",
    "lv": "āčēģīķļņšūž",
    "nb": "åæéø",
    "nl": "áèéëíïóöúü",
    "no": "åæéø",
    "pl": "ąćęłńóśźż",
    "pt": "àáâãçéêíóôõúü",
    "ro": "ăâîșțşţ",
    "sk": "áäčďéíĺľňóôŕšťúýž",
    "sl": "čšž",
    "sv": "åäéö",
    "tr": "âçğıİîöşûü",
    "vi": _VIETNAMESE,
}
_ALPHABETS = {code: string.ascii_lowercase + "µ" + letters for code, letters in _LATIN_LETTERS.items()} | {
    "bg": "абвгдежзийклмнопрстуфхцчшщъьюя",
    "el": "αβγδεζηθικλμνξοπρςστυφχψωάέήίόύώϊϋ",
    "mk": "абвгдѓежзѕијклљмнњопрстќуфхцчџш",
    "ru": "абвгдеёжзийклмнопрстуфхцчшщъыьэюя",
    "sr": "абвгдђежзијклљмнњопрстћуфхцчџш" + string.ascii_lowercase + "čćđšž",
    "uk": "абвгґдеєжзиіїйклмнопрстуфхцчшщьюя",
}
# Languages that may use any character of their scripts.
_SCRIPTS = {
    "ar": ("Arab",),
    "bn": ("Beng",),
    "fa": ("Arab",),
    "he": ("Hebr",),
    "hi": ("Deva",),
    "ja": ("Jpan", "Hani"),
    "kn": ("Knda",),
    "ko": ("Hang",),
    "ta": ("Taml",),
    "th": ("Thai",),
    "zh": ("Hani",),
}
LANGUAGES = sorted([*_ALPHABETS, *_SCRIPTS])


def parse_languages(languages: str | Iterable[str]) -> tuple[str, ...]:
    """Return the codes of a sequence or of a comma-separated string. Raises ValueError for an unsupported one."""
    parts = languages.split(",") if isinstance(languages, str) else languages
    codes = tuple(sorted({code for part in parts if (code := part.strip().lower())}))
    unsupported = [code for code in codes if code not in LANGUAGES]
    if unsupported or not codes:
        problem = f"unsupported language {', '.join(map(repr, unsupported))}" if codes else "languages is empty"
        raise ValueError(f"{problem}: choose from {', '.join(LANGUAGES)}")
    return codes


def list_characters(code: str, available: str) -> set[str]:
    """Return the letters of language `code`, with the digits and punctuation among the `available` characters."""
    alphabet = _ALPHABETS.get(code, "")
    scripts = (COMMON, *_SCRIPTS.get(code, ()))
    return set(alphabet + alphabet.upper()) | {c for c in available if get_character_script(c) in scripts}
