"""Limits on what may be read: the characters of `allow` and of `languages`, and the entries of a lexicon."""

import re
from collections.abc import Iterable

import numpy as np

from recognition.charset import Charset, normalize_text
from recognition.ctc import Span
from recognition.languages import list_characters, parse_languages
from recognition.lexicon import Lexicon
from recognition.scripts import ALPHABETS, COMMON, FULL_WIDTH, HOMOGLYPHS, UNKNOWN, get_character_script

_UNKNOWN_WEIGHT = 0.05  # of the probability of other languages' scripts, which passes to UNKNOWN
_MISFIT_FACTOR = 0.001  # on the probability of a number that lost its sign or a separator
_NUMBER_MARKS = re.compile(r"(?:(?<!\w)[-.,]|(?<=\d)[^\w\s]+)(?=\d)")
_LOOK_ALIKES = [*FULL_WIDTH, *(letter for letters in HOMOGLYPHS.values() for letter in letters)]


class Constraints:
    """Memory is linear in the number of classes."""

    def __init__(
        self,
        charset: Charset,
        allow: str | None = None,
        lexicon: Iterable[str] | None = None,
        languages: str | Iterable[str] | None = None,
    ) -> None:
        self._charset = charset
        self.has_allowlist = allow is not None
        self._allowed = _find_allowed_characters(charset, allow, languages)
        self.scripts = set(ALPHABETS if self._allowed is None else map(get_character_script, self._allowed))
        self._replacements: dict[int, str] = {}
        if self._allowed is not None:
            self._build_class_map(self._allowed)
        self.lexicon = None if lexicon is None else Lexicon(self._filter_entries(lexicon), charset)

    @property
    def masks_classes(self) -> bool:
        return self._allowed is not None

    def is_allowed(self, text: str) -> bool:
        return self._allowed is None or self._allowed.issuperset(text)

    def _build_class_map(self, allowed: set[str]) -> None:
        """A masked letter's probability passes to its other case, if that is allowed.

        Under `allow`, punctuation's passes to the blank, so that "389." under digits is a confident "389". Under
        `languages` alone, other scripts become UNKNOWN. Any other probability is lost, which lowers the confidence.
        """
        charset = self._charset
        classes = charset.classes
        self._targets = np.arange(len(charset))
        self._weights = np.zeros(len(charset), np.float32)
        self._weights[Charset.BLANK] = 1
        for character in charset.characters + UNKNOWN:
            script = get_character_script(character)
            if self.has_allowlist and script == COMMON and not character.isalnum():
                self._targets[classes[character]] = Charset.BLANK
                self._weights[classes[character]] = 1
            elif not self.has_allowlist and (script not in self.scripts or character == UNKNOWN):
                self._targets[classes[character]] = Charset.UNKNOWN_CLASS
                self._weights[classes[character]] = 1 if character == UNKNOWN else _UNKNOWN_WEIGHT
        own_classes = {c: classes[folded] for c in sorted(allowed) if (folded := charset.fold(c)) in classes}
        for convert in str.swapcase, str:
            for character, target in own_classes.items():
                if source := classes.get(charset.fold(convert(character))):
                    self._targets[source] = target
                    self._weights[source] = 1
        forms = {target: character for character, target in own_classes.items()}
        for character in [*_LOOK_ALIKES, *map(charset.fold, _LOOK_ALIKES)]:
            if character not in allowed and (form := forms.get(classes.get(charset.fold(character), 0))):
                self._replacements[ord(character)] = form

    def mask_probabilities(self, probabilities: np.ndarray) -> np.ndarray:
        """Return float32 (frame_count, class_count) with only the allowed classes. Rows may sum to less than 1."""
        class_count = probabilities.shape[1]
        targets = self._targets[:class_count]
        weights = self._weights[:class_count] * (targets < class_count)
        is_kept = targets == np.arange(class_count)
        masked = probabilities * (weights * is_kept)
        moved = np.flatnonzero(~is_kept & (weights * probabilities.max(axis=0) > 1e-6))
        np.add.at(masked.T, targets[moved], (probabilities[:, moved] * weights[moved]).T)
        return masked

    def penalize_misfits(self, spans: list[Span], unmasked_spans: list[Span]) -> list[Span]:
        """A number that loses its sign or a separator, as "-12.50" does under digits, is another number."""
        misfits = [span for span in unmasked_spans if not self.is_allowed("".join(_NUMBER_MARKS.findall(span.text)))]
        return [
            span._replace(probability=span.probability * _MISFIT_FACTOR)
            if any(misfit.start < span.end and span.start < misfit.end for misfit in misfits)
            else span
            for span in spans
        ]

    def replace_look_alikes(self, text: str) -> str:
        """Give each shared class a character that is allowed."""
        return text.translate(self._replacements)

    def _filter_entries(self, lexicon: Iterable[str]) -> list[str]:
        """Return the entries within the allowed characters, in the other letter case where only that is allowed."""
        entries = list(filter(None, map(normalize_text, lexicon)))
        if not entries:
            raise ValueError("the lexicon has no words")
        converted = ("".join(c if self.is_allowed(c) else c.swapcase() for c in entry) for entry in entries)
        if not (entries := list(filter(self.is_allowed, converted))):
            raise ValueError("no entry of the lexicon fits the characters of allow and languages")
        return entries


def _find_allowed_characters(
    charset: Charset, allow: str | None, languages: str | Iterable[str] | None
) -> set[str] | None:
    allowed = None
    if languages is not None:
        allowed = set()
        for code in parse_languages(languages):
            characters = list_characters(code, charset.characters)
            letters = [character for character in characters if character.isalpha()]
            if 2 * sum(map(charset.covers, letters)) <= len(letters):
                raise ValueError(f"languages names {code!r}, whose letters the recognizer lacks")
            allowed |= characters | set(FULL_WIDTH)
    if allow is not None:
        if not (characters := set(normalize_text(allow)) - {" "}):
            raise ValueError("allow names no characters")
        if missing := sorted(character for character in characters if not charset.covers(character)):
            raise ValueError(f"allow names characters that the recognizer lacks: {''.join(missing)}")
        allowed = characters if allowed is None else characters & allowed
        if not allowed:
            raise ValueError("allow names no character of the given languages")
    return None if allowed is None else allowed | {" "}
