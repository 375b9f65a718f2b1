"""Scores an exported recognizer on validation words, and fits its confidence to them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ocrbase.models import SETTINGS, read_settings
from pipeline.training.export import write_json
from pipeline.training.recognizer.data import RealWord
from recognition.recognizer import Recognizer
from recognition.rescoring import LETTERS
from recognition.transcript import compute_log_odds

_MIN_CLASS_SIZE = 30  # correct readings, and wrong ones, to fit on


def validate_model(directory: Path, validation_sets: Mapping[str, Sequence[RealWord]]) -> str:
    """Return the word error on each set's letters and digits, case folded. Confidence is fitted with case counting."""
    recognizer = Recognizer(directory)
    reports = []
    log_odds = []
    is_correct = []
    for name, words in validation_sets.items():
        error_count = 0
        for word in words:
            transcript = recognizer.read(word.crop_box())
            prediction, expected = (_remove_marks(text) for text in (transcript.text, word.text))
            error_count += prediction.lower() != expected.lower()
            if transcript.tokens:
                log_odds.append([compute_log_odds(transcript.confidence)])
                is_correct.append(prediction == expected)
        reports.append(f"{error_count / max(len(words), 1):.1%} on {name}")
    if _MIN_CLASS_SIZE <= sum(is_correct) <= len(is_correct) - _MIN_CLASS_SIZE:
        from sklearn.linear_model import LogisticRegression

        regression = LogisticRegression().fit(np.array(log_odds), is_correct)
        calibration = [regression.coef_.item(), regression.intercept_.item()]
        write_json(directory / SETTINGS, read_settings(directory, "recognizer") | {"calibration": calibration})
    return f"word error {', '.join(reports)}" if reports else "no --val to score"


def _remove_marks(text: str) -> str:
    return "".join(character for character in text if character.isdigit() or LETTERS.match(character))
