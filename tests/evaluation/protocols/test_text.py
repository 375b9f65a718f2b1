import re
import string
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.datasets import Item
from evaluation.datasets.sample import create_rectangle
from evaluation.protocols import compute_reliability, score_bag_of_words, score_boxes, score_words
from evaluation.protocols.scripts import identify_script
from evaluation.protocols.text import fold_text, split_words

FAST = settings(max_examples=30, derandomize=True, deadline=None, database=None)


def create_word(index, text, script=None):
    return Item(create_rectangle(0, 20 * index, 50, 20 * index + 10), text, script=script)


@pytest.mark.parametrize(
    ("ground_truth", "prediction", "expected"),
    [
        ("РЕСТОРАН", "", 0),
        ("РЕСТОРАН", "PECTOPAH", 0),
        ("РЕСТОРАН", "ресторан!", 1),
        ("3층", "3", 0),
        ("किला", "कला", 0),
        ("ΟΔΟΣ", "οδος", 1),
        ("Café", "Caf", 0),
        ("OPEN", "OPEN\ufffd", 0),
        ("€", "", 0),
        ("€", "$", 0),
        ("€", "€", 1),
    ],
)
def test_folding_keeps_the_letters_of_every_script(ground_truth, prediction, expected):
    assert score_words([ground_truth], [prediction])["accuracy_36"] == expected


@FAST
@given(st.text(string.printable))
def test_folding_ascii_is_the_36_character_protocol(text):
    assert fold_text(text) == re.sub("[^a-z0-9]", "", text.lower())
    assert split_words(text) == re.findall("[a-z0-9]+", text.lower())


@FAST
@given(st.text("aÉệ한がй", min_size=1), st.permutations(["NFC", "NFD"]))
def test_unicode_normalization_does_not_change_a_score(text, forms):
    texts = [[unicodedata.normalize(form, text)] for form in forms]
    assert score_words(*texts).values == {"accuracy": 1, "accuracy_36": 1, "total_ned": 0, "cer": 0}
    assert compute_reliability(*texts, [1])[0]["accuracy"] == 1
    assert score_bag_of_words(*texts)["f"] == 1
    assert score_boxes("end-to-end", *([[create_word(0, *side)]] for side in texts))["f"] == 1


def test_bag_of_words_counts_repeats_in_every_script():
    score = score_bag_of_words(["no exit here today", "출구 किला"], ["No no, EXIT", "किला \ufffd\ufffd"])
    assert (score["precision"], score["recall"]) == (3 / 4, 3 / 6)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Łódź,", "Latin"),
        ("24", "Latin"),
        ("3층", "Korean"),
        ("٢٤", "Arabic"),
        ("মুখাজ্জী", "Bangla"),
        ("加油站", "Chinese"),
        ("入りロー", "Japanese"),
        ("KT빌딩", "Mixed"),
        ("€!", "Symbols"),
        ("\ufffd", "Unknown"),
    ],
)
def test_identify_script(text, expected):
    assert identify_script(text) == expected


def test_words_are_scored_by_labeled_or_identified_script():
    score = score_words(["出口", "出口", "출구", "Exit"], ["出口", "", "출구", "Exit"], ["Japanese", None, None, None])
    accuracies = {name: row["accuracy"] for name, row in score.to_dict()["scripts"].items()}
    assert accuracies == {"Chinese": 0, "Japanese": 1, "Korean": 1, "Latin": 1}
    assert "scripts" not in score_words(["Exit", "&"], ["Exit", "&"]).to_dict()


def test_end_to_end_scripts_partition_the_counts():
    ground_truth = [create_word(0, "باب", "Arabic"), create_word(1, "出口", "Japanese"), create_word(2, "Exit")]
    predictions = [create_word(0, "ul"), create_word(1, "出口"), create_word(2, "exit"), create_word(3, "東京")]
    score = score_boxes("end-to-end", [ground_truth], [predictions])
    rates = {name: (subset["precision"], subset["recall"]) for name, subset in score.scripts.items()}
    assert rates == {"Arabic": (0, 0), "Japanese": (0.5, 1), "Latin": (1, 1)}
    assert (sum(subset.counts for subset in score.scripts.values()) == score.counts).all()
