"""What the synthesizers write: words of each language, numbers, codes, source code and unsupported scripts."""

import random
import string
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, filterfalse

from pipeline.training.synthesis import patterns
from recognition.charset import SYMBOLS, Charset
from recognition.scripts import ALPHABETS, EAST_ASIAN, LATIN, get_script

_UNSPACED = ("Hani", "Jpan")
_NATIVE_ZEROS = {"Arab": 0x660, "Deva": 0x966, "Beng": 0x9E6, "Knda": 0xCE6}
_PUNCTUATION = {
    **dict.fromkeys(ALPHABETS, patterns.PUNCTUATION),
    **dict.fromkeys(_UNSPACED, patterns.EAST_ASIAN_PUNCTUATION),
    **dict.fromkeys(["Deva", "Beng"], patterns.INDIC_PUNCTUATION),
    "Arab": patterns.ARABIC_PUNCTUATION,
}
# The characters that rendered text adds to a script's word lists.
_EXTRA_CHARACTERS = {
    script: "".join(_PUNCTUATION.get(script, []))
    + "".join(chr(_NATIVE_ZEROS[script] + digit) for digit in range(10) if script in _NATIVE_ZEROS)
    for script in (*_PUNCTUATION, *_NATIVE_ZEROS)
}
_MIN_LETTER_WORDS = 12
_SYMBOL_NUMBERS = [pattern for pattern in patterns.NUMBERS if not pattern.isascii()]
_GREEK_ACCENTS = str.maketrans("άέήίόύώΐΰ", "αεηιουωϊϋ")  # Greek capitals are written without accents.
_LONE_CHARACTERS = string.digits * 5 + "00" + string.ascii_uppercase * 2 + string.ascii_lowercase + "&&$%?+=#@€*/<>"
# The first letter, number of letters and first vowel sign (or 0) of scripts that a charset may lack.
_FOREIGN_SCRIPTS = [
    *[(0x531, 38, 0), (0x561, 38, 0), (0x10D0, 33, 0), (0x1200, 72, 0), (0x1000, 32, 0x102C), (0x1780, 33, 0x17B6)],
    *[(0xA15, 20, 0xA3E), (0xA95, 20, 0xABE), (0xB15, 20, 0xB3E), (0xC15, 20, 0xC3E), (0xD15, 36, 0xD3E)],
    *[(0xD9A, 24, 0xDCF), (0xE94, 12, 0xEB2), (0xF49, 30, 0), (0x780, 24, 0x7A6), (0x431, 31, 0), (0x3B1, 24, 0)],
    *[(0x5D0, 27, 0), (0x628, 18, 0), (0x915, 36, 0x93E), (0x995, 20, 0x9BE), (0xE01, 46, 0), (0x3042, 80, 0)],
    *[(0x4E00, 2000, 0), (0xAC00, 600, 0), (0x628, 18, 0)] * 3,
]


class WordList:
    """The words of one language, commonest first. `weight` is its relative frequency among the lists."""

    def __init__(self, words: Sequence[str], weight: float = 1.0) -> None:
        self.words = words
        self.weight = weight
        self.script = get_script("".join(words[:300])) if words else LATIN
        self.letters = sorted(set("".join(words)) - {" "}) or list(string.ascii_lowercase)
        self._is_turkish = "ı" in self.letters

    @cached_property
    def _words_by_letter(self) -> list[list[str]]:
        """The words that hold each letter beyond ASCII, if there are enough of them to learn it from."""
        groups = defaultdict(list)
        for word in filterfalse(str.isascii, self.words):
            for letter in dict.fromkeys(filterfalse(str.isascii, word)):
                groups[letter].append(word)
        return [group for group in groups.values() if len(group) >= min(_MIN_LETTER_WORDS, len(self.words) / 1000)]

    def sample_word(self, rng: random.Random) -> str:
        if not self.words:
            return "".join(rng.choices(self.letters, k=rng.randint(2, 7)))
        kind = rng.random()
        if kind < 0.35 and self._words_by_letter:  # Rare letters need as many examples as common ones.
            return rng.choice(rng.choice(self._words_by_letter))
        if kind < 0.6:
            return rng.choice(self.words)
        return self.words[int(len(self.words) ** rng.random() ** 0.6) - 1]

    def apply_case(self, word: str, case: str) -> str:
        if case == "lower":
            return word
        head = word if case == "upper" else word[:1]
        tail = word[len(head) :]
        head = head.replace("i", "İ") if self._is_turkish else head
        return (head.translate(_GREEK_ACCENTS) if case == "upper" else head).upper() + tail

    def get_characters(self) -> str:
        """Return every character that text rendered from this list needs, apart from ASCII and SYMBOLS."""
        letters = "".join(self.letters)
        capitals = self.apply_case(letters, "upper") + "".join(self.apply_case(letter, "title") for letter in letters)
        return letters + capitals + _EXTRA_CHARACTERS.get(self.script, "").replace("␣", "")


class TextSampler:
    """Draws text within `charset`, or any text if that is None. `words` is one list of words, or several."""

    def __init__(self, words: Sequence[str] | Sequence[WordList], charset: Charset | None = None) -> None:
        self._charset = charset
        lists = [entry for entry in words if isinstance(entry, WordList)]
        self._lists = lists or [WordList([word for word in words if isinstance(word, str)])]
        self._weights = list(accumulate(word_list.weight for word_list in self._lists))
        latin_lists = [word_list for word_list in self._lists if word_list.script == LATIN]
        self._latin = max(latin_lists, key=lambda word_list: word_list.weight, default=WordList([]))
        self._foreign_scripts = [
            script for script in _FOREIGN_SCRIPTS if charset is None or not charset.covers(chr(script[0]))
        ]

    def sample_line(self, rng: random.Random, words: int = 1) -> str:
        """Return `words` tokens of one language, in logical order. A token may hold spaces."""
        for _ in range(1000):
            [word_list] = rng.choices(self._lists, cum_weights=self._weights)
            text = self._join_tokens(word_list, words, rng)
            if self._charset is None or self._charset.covers(text):
                return text
        raise ValueError("the word list has no word within the model's charset")

    def sample_foreign_word(self, rng: random.Random) -> str:
        """Return a random word in a script that the charset lacks, or "" if it lacks none."""
        if not self._foreign_scripts:
            return ""
        first_letter, letter_count, first_vowel = rng.choice(self._foreign_scripts)
        return "".join(
            chr(first_letter + rng.randrange(letter_count))
            + (chr(first_vowel + rng.randrange(5)) if first_vowel and rng.random() < 0.5 else "")
            for _ in range(rng.randint(3, 7))
        )

    def _join_tokens(self, word_list: WordList, token_count: int, rng: random.Random) -> str:
        weights = [42, 28, 22, 8] if token_count < 3 else [24, 14, 17, 45]
        [case] = rng.choices(["upper", "title", "lower", "mixed"], weights)
        separator = " "
        if word_list.script in _UNSPACED:
            token_count += rng.randint(0, token_count + 1)
        if word_list.script in (*_UNSPACED, "Thai") and rng.random() < 0.9:
            separator = ""
        cases = [case] * token_count
        if case == "mixed":
            cases = rng.choices(["upper", "title", "lower"], [1, 3, 12], k=token_count)
        is_code = word_list is self._latin and rng.random() < 0.12
        tokens = (self._sample_code(rng) if is_code else self._sample_token(word_list, case, rng) for case in cases)
        return separator.join(tokens).replace("␣", " ").replace("’", "'" if rng.random() < 0.3 else "’")

    def _sample_code(self, rng: random.Random) -> str:
        def sample_operand() -> str:
            kind = rng.random()
            if kind < 0.25:
                return rng.choice(string.ascii_lowercase) if kind < 0.13 else str(int(10 ** rng.uniform(-0.3, 2.5)))
            word = self._latin.sample_word(rng)[:9]
            return word.capitalize() if kind > 0.9 else word

        return rng.choice(patterns.SOURCE_CODE).format(*(sample_operand() for _ in range(3)))

    def _sample_token(self, word_list: WordList, case: str, rng: random.Random) -> str:
        script = word_list.script
        kind = rng.random()
        is_primary = word_list is self._latin  # Codes and symbols are drawn with the most frequent Latin list.
        if kind < (0.13 if is_primary else 0.06):
            return self._sample_number(script, rng)
        if is_primary and kind < 0.45:
            if kind < 0.39:
                return patterns.fill_pattern(rng.choice(patterns.CODES if kind < 0.3 else _SYMBOL_NUMBERS), rng)
            return rng.choice(_LONE_CHARACTERS)
        if is_primary and kind < 0.47:
            pool = rng.choice([string.printable[:94] + SYMBOLS, string.printable[:62], string.printable[:94]])
            return "".join(rng.choices(pool, k=rng.randint(2, 8)))
        if script not in ALPHABETS and kind < (0.1 if script in EAST_ASIAN else 0.075):
            return self._latin.apply_case(self._latin.sample_word(rng), rng.choice(["upper", "title"]))
        word = self._sample_word(word_list, rng)
        if script in ALPHABETS:
            word = word_list.apply_case(word, case)
        if rng.random() < 0.13:
            return rng.choice(_PUNCTUATION.get(script, patterns.PLAIN_PUNCTUATION)).format(word)
        return word

    def _sample_number(self, script: str, rng: random.Random) -> str:
        is_plain = script != LATIN and rng.random() < 0.7
        number = patterns.fill_pattern(rng.choice(patterns.NUMBERS[:12] if is_plain else patterns.NUMBERS), rng)
        if is_plain and script in _NATIVE_ZEROS and rng.random() < 0.7:
            return number.translate({ord("0") + digit: _NATIVE_ZEROS[script] + digit for digit in range(10)})
        return number

    def _sample_word(self, word_list: WordList, rng: random.Random) -> str:
        """Return a listed word, or an invented one, so that names and rare characters are learned too."""
        word = word_list.sample_word(rng)
        kind = rng.random()
        if word_list.script in EAST_ASIAN:
            return "".join(rng.choices(word_list.letters, k=rng.randint(1, 3))) if kind < 0.2 else word
        if word_list.script not in (*ALPHABETS, "Arab", "Hebr"):
            return word + word_list.sample_word(rng) if kind < 0.06 else word
        if kind < 0.08:
            return word[: rng.randint(1, 5)] + word_list.sample_word(rng)[rng.randint(1, 3) :]
        if kind < 0.1:
            return "".join(rng.sample(word, len(word)))
        if kind < 0.115:
            return "".join(rng.choices(word_list.letters, k=rng.randint(2, 5)))
        return word
