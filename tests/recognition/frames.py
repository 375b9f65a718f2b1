import numpy as np

from recognition.charset import LATIN, Charset


def build_frames(*columns, charset=None):
    """A frame is a character ("_" is the blank), or a dictionary of their probabilities."""
    charset = charset or Charset(LATIN)
    probabilities = np.zeros((len(columns), len(charset)), np.float32)
    for row, column in zip(probabilities, columns, strict=True):
        for character, probability in (column if isinstance(column, dict) else {column: 1}).items():
            row[0 if character == "_" else charset.classes[charset.fold(character)]] = probability
    return probabilities
