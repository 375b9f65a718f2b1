"""Runs a model directory's networks on one crop at a time, so that no reading depends on what else is being read."""

import math
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from ocrbase.color import standardize_crops
from ocrbase.models import NETWORK
from ocrbase.runtime import Network
from recognition.charset import LATIN, ROTATED, Charset
from recognition.config import RecognizerConfig
from recognition.ctc import decode_greedy
from recognition.inputs import STRIDE
from recognition.routing import FAST_NETWORK, list_members
from recognition.scripts import UNKNOWN, get_script

WESTERN_NETWORK = "western.onnx"  # optional: it reads only Western European Latin, and reads it best


class RoutedNetworks:
    """The general network is loaded at once, and the others when a crop first needs them. Names are file names."""

    def __init__(self, directory: Path, settings: dict[str, Any], device: str, config: RecognizerConfig) -> None:
        self._charset = charset = Charset.from_settings(settings)
        self._config = config
        members = list_members(settings)
        self._experts = [member for member in members if member.scripts]
        self._classes = {member.file_name: member.classes for member in members}
        for path in map(directory.joinpath, self._classes):
            if not path.is_file():
                raise ValueError(f"{path} cannot be loaded: no such file")
        if (directory / WESTERN_NETWORK).is_file():
            self._classes[WESTERN_NETWORK] = np.array([Charset.BLANK, *map(charset.classes.get, UNKNOWN + LATIN)])
        # A crop is too small to gain from a second thread. Callers read several crops at once instead.
        self._load_network = cache(lambda name: Network(directory, device, 1, name))
        self._load_network(NETWORK)

    def __contains__(self, name: str) -> bool:
        return name in self._classes

    def run(self, image: np.ndarray, name: str) -> np.ndarray:
        """From uint8 (height, width) to float32 (width / 4, class_count), without the trailing classes that are 0."""
        classes = self._classes[name]
        outputs = np.exp(self._load_network(name)(standardize_crops(image[None]))[:, 0])
        if classes[-1] < len(classes):  # They are the charset's leading classes.
            return outputs
        probabilities = np.zeros((len(outputs), classes[-1] + 1), np.float32)
        probabilities[:, classes] = outputs
        return probabilities

    def route(self, image: np.ndarray) -> tuple[np.ndarray, str]:
        """Return the probabilities and name of the general network, or of an expert that reads its script better."""
        config = self._config
        best = self.run(image, NETWORK), NETWORK
        if not self._experts or best[0][:, Charset.UNKNOWN_CLASS].max() < config.min_routing_probability:
            return best
        text, best_score = self._score_reading(best[0])
        best_score *= config.unknown_score if UNKNOWN in text or ROTATED in text else 1
        for expert in self._experts:
            if best_score > config.final_routing_score:
                break
            probabilities = self.run(image, expert.file_name)
            text, score = self._score_reading(probabilities)
            if score > best_score and any(get_script(word) in expert.scripts for word in text.split()):
                best = probabilities, expert.file_name
                best_score = score
        return best

    def run_cascade(self, image: np.ndarray) -> np.ndarray | None:
        """Return the fast network's probabilities, with the general one's over the words that it is uncertain of.

        Returns None if those are much of the line, or if the general network cannot read them either.
        """
        config = self._config
        fast = self.run(image, FAST_NETWORK)
        spans = decode_greedy(fast, self._charset)
        groups = groupby(spans, lambda span: span.probability < config.fast_probability or not span.text.isascii())
        runs = [list(group) for is_uncertain, group in groups if is_uncertain]
        windows = [(run[0].start, run[-1].end) for run in runs]
        if not spans or sum(end - start for start, end in windows) > config.max_reread_fraction * len(fast):
            return None
        class_count = self._classes[NETWORK][-1] + 1
        probabilities = np.pad(fast, [(0, 0), (0, class_count - fast.shape[1])]) if windows else fast
        for start, end in windows:
            first = max(start - config.context_frames, 0)
            window = image[:, first * STRIDE : (end + config.context_frames) * STRIDE]
            probabilities[start:end] = self.run(window, NETWORK)[start - first : end - first]
        refusals = probabilities[:, [Charset.UNKNOWN_CLASS, Charset.ROTATED_CLASS]]
        return probabilities if refusals.max() < config.max_refusal_probability else None

    def _score_reading(self, probabilities: np.ndarray) -> tuple[str, float]:
        """Return the greedy reading, and the geometric mean of its characters' probabilities."""
        spans = decode_greedy(probabilities, self._charset)
        text = " ".join(span.text for span in spans)
        return text, math.prod(span.probability for span in spans) ** (1 / len(text)) if text else 0
