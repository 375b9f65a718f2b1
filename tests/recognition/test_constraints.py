import tracemalloc

import pytest

from recognition.charset import LATIN, Charset
from recognition.constraints import Constraints
from recognition.ctc import decode_greedy
from recognition.wordlist import read_words
from tests.recognition.frames import build_frames

CYRILLIC = "абвгдеёжзийклмнопрстуфхцчшщъыьэюя"
CHARSET = Charset("", multiscript=True).extend([LATIN, CYRILLIC, CYRILLIC.upper(), "łąćęńśźż", "שלום", "出口"])


def decode_masked(columns, **options):
    constraints = Constraints(CHARSET, **options)
    probabilities = build_frames(*columns, charset=CHARSET)
    spans = decode_greedy(constraints.mask_probabilities(probabilities), CHARSET)
    spans = constraints.penalize_misfits(spans, decode_greedy(probabilities, CHARSET))
    return [(constraints.replace_look_alikes(span.text), round(span.probability, 2)) for span in spans]


def decode_with_lexicon(columns, lexicon, **options):
    probabilities = build_frames(*columns, charset=CHARSET)
    return Constraints(CHARSET, lexicon=lexicon, **options).lexicon.decode(
        probabilities, decode_greedy(probabilities, CHARSET)
    )


def test_masking_drops_punctuation_and_folds_case_at_no_cost():
    assert decode_masked([*"389. a", {"O": 0.7, "0": 0.3}], allow="0123456789A") == [("389", 1), ("A0", 0.3)]


def test_only_a_mark_that_changes_a_number_makes_it_a_misfit():
    assert decode_masked("-12 1.5 A-1 (7)", allow="0123456789A") == [("12", 0), ("15", 0), ("A1", 1), ("7", 1)]
    assert decode_masked("-1.5", allow="0123456789.-") == [("-1.5", 1)]


def test_allow_decides_the_script_of_identical_glyphs():
    assert decode_masked("CAд", allow="САД") == [("САД", 1)]


def test_languages_mask_other_letters_and_mark_other_scripts():
    assert decode_masked(["z", {"ł": 0.4, "é": 0.6}, "!"], languages="pl") == [("zł!", 0.4)]
    assert decode_masked("出", languages="pl,en") == [("\ufffd", 0.05)]


def test_the_lexicon_ranks_by_probability_and_keeps_its_spelling():
    [span] = decode_with_lexicon(["C", {"x": 0.6, "o": 0.3, "a": 0.1}, "T", "!"], ["cat", "Cot", "dog"])
    assert (span.text, round(span.probability, 2)) == ("Cot", 0.3)


@pytest.mark.parametrize(
    ("reading", "entries", "expected"),
    [
        ("new york", ["New York", "new"], ["New York"]),
        ("new york", ["york", "new"], ["new", "york"]),
        ("MOCKBA", ["Москва", "Минск"], ["Москва"]),
        ("םולש", ["שלום", "םולש"], ["שלום"]),
        ("出口", ["口", "出口"], ["出口"]),
    ],
)
def test_the_lexicon_takes_phrases_or_words_in_any_script(reading, entries, expected):
    spans = decode_with_lexicon(reading, entries)
    assert [(span.text, round(span.probability)) for span in spans] == [(text, 1) for text in expected]


def test_the_lexicon_obeys_allow():
    assert decode_with_lexicon("ab", ["ab", "12"], allow="0123456789")[0].text == "12"
    assert decode_with_lexicon("ab", ["ab", "12"], allow="AB")[0].text == "AB"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"allow": ""}, "allow names no characters"),
        ({"allow": "12ა"}, "lacks: ა"),
        ({"lexicon": ["", " "]}, "no words"),
        ({"lexicon": ["ab"], "allow": "1"}, "no entry"),
        ({"languages": "en,xx"}, "'xx': choose from ar, bg"),
        ({"languages": "el"}, "whose letters the recognizer lacks"),
        ({"languages": "th"}, "whose letters the recognizer lacks"),
    ],
)
def test_impossible_constraints_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Constraints(CHARSET, **options)


def test_memory_is_linear_in_the_classes():
    charset = Charset(LATIN + "".join(map(chr, range(0x4E00, 0x4E00 + 10_000))), multiscript=True)
    tracemalloc.start()
    Constraints(charset, allow="一丁1", lexicon=["一丁"])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1000 * len(charset)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Harbour,Café,Open", ["Harbour", "Café", "Open"]),
        ("Harbour, Café, Open\n", ["Harbour", "Café", "Open"]),
        ("\ufeffHarbour;;\r\n;;\r\nNew York;Open\t\r\n", ["Harbour", "New York", "Open"]),
        ('Smith, John\n1,000\n"a,b"\n"say ""hi"""', ["Smith, John", "1,000", "a,b", 'say "hi"']),
    ],
)
def test_word_lists_as_people_save_them(tmp_path, content, expected):
    (tmp_path / "words.txt").write_text(content, "utf-8")
    assert read_words(tmp_path / "words.txt") == expected
