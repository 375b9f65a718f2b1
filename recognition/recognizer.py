"""Reads a crop: as it is, and where that is uncertain, rotated and in other variants."""

import math
import re
from pathlib import Path

import numpy as np

from ocrbase.color import convert_to_gray
from ocrbase.geometry import downsample_image
from ocrbase.models import read_settings
from recognition import DEFAULT_MODEL_DIRECTORY
from recognition.augmentation import generate_path_variants, generate_variants
from recognition.bidi import reorder_characters
from recognition.charset import LATIN as WESTERN_CHARACTERS
from recognition.charset import ROTATED, Charset
from recognition.config import RecognizerConfig
from recognition.constraints import Constraints
from recognition.ctc import Span, decode_greedy
from recognition.homoglyphs import restore_scripts
from recognition.hypothesis import Hypothesis
from recognition.inputs import InputShape
from recognition.networks import WESTERN_NETWORK, RoutedNetworks
from recognition.orientation import unstack_letters
from recognition.pool import CLEAR_PROBABILITY, HypothesisPool
from recognition.rescoring import Rescorer, create_model_loader, create_word_model_loader
from recognition.routing import FAST_NETWORK
from recognition.scripts import LATIN, UNKNOWN
from recognition.transcript import Token, Transcript, compute_log_odds

_WESTERN_CHARACTERS = frozenset(WESTERN_CHARACTERS)
_UNKNOWN_RUN = re.compile(f"{UNKNOWN}{{2,}}")


class Recognizer:
    """Threads may share it."""

    def __init__(
        self,
        directory: Path = DEFAULT_MODEL_DIRECTORY,
        device: str = "cpu",
        config: RecognizerConfig | None = None,
    ) -> None:
        settings = read_settings(directory, "recognizer")
        self.charset = Charset.from_settings(settings)
        self._config = config or RecognizerConfig()
        self._shape = InputShape(**settings["input"])
        self._slope, self._offset = settings.get("calibration", (1, 0))
        self._networks = RoutedNetworks(directory, settings, device, self._config)
        self._load_language_model = create_model_loader(directory)
        self._load_language_model(LATIN)
        self._rescorer = Rescorer(
            self._load_language_model, self.charset.multiscript, create_word_model_loader(directory)
        )
        self._no_constraints = Constraints(self.charset)

    def read(
        self,
        crop: np.ndarray,
        constraints: Constraints | None = None,
        *,
        straight: bool = False,
        upright: bool = False,
        folded: bool = False,
    ) -> Transcript:
        """Read a crop of a word or line, uint8 (H, W, 3) or (H, W).

        Unless it is known to be `upright`, it may be upside down, on its side or stacked; unless `straight`, slanted
        or curved. With `folded`, identical glyphs are left for `restore_scripts` to resolve in a wider context.
        """
        constraints = constraints or self._no_constraints
        crop, _ = downsample_image(crop, 1.5 * self._shape.height / min(crop.shape[:2]))
        gray = convert_to_gray(crop) if crop.ndim == 3 else crop
        best = self._find_best_reading(gray, crop, straight, upright)
        spans = best.spans
        probabilities = best.probabilities
        if constraints.masks_classes and spans:
            probabilities = constraints.mask_probabilities(probabilities)
            masked = best._replace(probabilities=probabilities, spans=decode_greedy(probabilities, self.charset))
            spans = constraints.penalize_misfits(self._create_pool().add(masked).spans, spans)
        if constraints.lexicon:
            spans = constraints.lexicon.decode(probabilities, spans)
        texts = [_UNKNOWN_RUN.sub(UNKNOWN, span.text) for span in spans]
        if self.charset.multiscript and not constraints.lexicon:
            texts = list(map(reorder_characters, texts))
            [texts] = [texts] if folded else self.restore_scripts([texts], constraints)
        is_character = (probabilities.argmax(axis=1) != Charset.BLANK).tolist()
        tokens = tuple(self._build_token(*pair, is_character) for pair in zip(texts, spans, strict=True))
        return Transcript(
            tokens, best.rotation, best.stacked, best.average_probability(), best.average_probability(unknown=True)
        )

    def restore_scripts(self, lines: list[list[str]], constraints: Constraints) -> list[list[str]]:
        """Return the words of an image's `lines`, with identical glyphs in the script that their context shows."""
        if not self.charset.multiscript or constraints.lexicon:
            return lines
        restored = restore_scripts(lines, self._load_language_model, constraints.scripts)
        return [list(map(constraints.replace_look_alikes, words)) for words in restored]

    def _find_best_reading(self, gray: np.ndarray, crop: np.ndarray, straight: bool, upright: bool) -> Hypothesis:
        config = self._config
        if best := self._read_clear_line(gray):
            return self._pool_variants(best, crop, straight=True, upright=True)
        best = self._read_variant(gray)
        if best.letter_count > 2:  # Condensed type is also read stretched.
            crowding = config.min_frames_per_letter * best.letter_count / len(best.probabilities)
            if crowding > 1:
                stretched = self._read_variant(gray, stretch=1.5 * crowding, network_name=_get_network_name(best))
                best = max(best, stretched, key=lambda other: other.score)
        if not upright:
            best = self._select_rotation(best)
        return self._pool_variants(best, crop, straight, upright)

    def _read_clear_line(self, gray: np.ndarray) -> Hypothesis | None:
        """Return the reading of a long line that the fast network can mostly read, or else None."""
        if FAST_NETWORK not in self._networks or gray.shape[1] < self._config.min_fast_aspect_ratio * len(gray):
            return None
        if (probabilities := self._networks.run_cascade(self._resize_crop(gray))) is None:
            return None
        return Hypothesis(gray, probabilities, decode_greedy(probabilities, self.charset))

    def _select_rotation(self, first: Hypothesis) -> Hypothesis:
        """Return `first`, or a clearly better reading of the crop rotated."""
        config = self._config
        height, width = first.gray.shape
        is_tall = height > config.tall_ratio * width
        is_very_tall = height > config.very_tall_ratio * width
        probability = first.average_probability()
        rotations = [1, 3] if is_tall else [2] * (probability <= config.upright_probability)
        rotated_probability = first.probabilities[:, Charset.ROTATED_CLASS].max() * self.charset.multiscript
        if is_rotated := rotated_probability > config.min_rotated_probability:
            rotations = [2] if width > config.tall_ratio * height else [1, 3, 2]
        network_name = None if is_tall or is_rotated else _get_network_name(first)
        candidates = [
            self._read_variant(_rotate(first.gray, rotation), rotation, network_name=network_name)
            for rotation in rotations
        ]
        if is_tall and (row := unstack_letters(first.gray)) is not None:
            candidates.append(self._read_variant(row, stacked=True))
        best = first
        best_score = max(
            config.very_tall_weight * probability if is_very_tall else probability + config.rotation_margin,
            config.unknown_rotation_weight * first.average_probability(unknown=True),
            config.min_rotation_score,
        )
        if not first.spans and self.charset.multiscript:  # Any reading is better than none.
            best_score = 0
        for candidate in candidates:
            known = candidate.average_probability() * min(candidate.letter_count / 3, 1) ** 2
            unknown = 0 if first.spans else config.rotated_unknown_weight * candidate.average_probability(unknown=True)
            if (score := max(known, unknown)) > best_score:
                best = candidate
                best_score = score
        return best

    def _pool_variants(self, first: Hypothesis, crop: np.ndarray, straight: bool, upright: bool) -> Hypothesis:
        """Return the rescored reading or, if that is uncertain, the one that it and variants of the crop add up to."""
        config = self._config
        if first.spans and min(span.probability for span in first.spans) > CLEAR_PROBABILITY:
            return first
        pool = self._create_pool()
        best = pool.add(first)
        is_line = straight and len(first.spans) > config.max_variant_words
        network_name = _get_network_name(first)
        is_short = not straight or len(first.spans) <= config.max_western_words
        if WESTERN_NETWORK in self._networks and is_short and self._may_be_western(first):
            second = self._read_variant(first.gray, first.rotation, first.stacked, network_name=WESTERN_NETWORK)
            if second.spans and not _has_unknown(second):
                network_name = WESTERN_NETWORK
                best = pool.add(second)
        is_steep = not (straight or upright or first.stacked) and len(crop) > config.steep_ratio * crop.shape[1]
        if best.probability > config.confident_probability or is_line or not (first.spans or is_steep):
            return best
        color = first.gray if first.stacked else _rotate(crop, first.rotation)
        for count, (gray, stretch) in enumerate(generate_variants(first.gray, color, straight), 1):
            variant = self._read_variant(gray, first.rotation, first.stacked, stretch, network_name)
            # UNKNOWN is one probable class, which would outvote any reading that the first variant found.
            is_refusal = _has_unknown(variant) and not _has_unknown(first)
            if variant.probability > config.min_variant_probability and not is_refusal:
                best = pool.add(variant)
                if best.probability > config.confident_probability - config.confident_decay * count:
                    break
        if is_steep and best.probability < config.legible_probability:
            for rotation in sorted({0, 1, 3} - {first.rotation}):
                for gray, stretch in generate_path_variants(_rotate(first.gray, rotation - first.rotation)):
                    variant = self._read_variant(gray, rotation, stretch=stretch, network_name=network_name)
                    if variant.letter_count > 2 and variant.average_probability() > config.min_steep_probability:
                        best = pool.add(variant)
        return best

    def _may_be_western(self, hypothesis: Hypothesis) -> bool:
        """Whether its uncertain words are Western European and not codes, or it is hardly legible in any script."""
        text = "".join(span.text for span in hypothesis.spans if span.probability <= CLEAR_PROBABILITY)
        is_western = _WESTERN_CHARACTERS.issuperset(text) and not any(map(str.isdigit, text))
        return is_western or hypothesis.probability < self._config.illegible_probability

    def _read_variant(
        self,
        gray: np.ndarray,
        rotation: int = 0,
        stacked: bool = False,
        stretch: float = 1,
        network_name: str | None = None,
    ) -> Hypothesis:
        """Without `network_name`, the crop is routed to the network that reads it best."""
        image = self._resize_crop(gray, stretch)
        if network_name is None:
            probabilities, network_name = self._networks.route(image)
        else:
            probabilities = self._networks.run(image, network_name)
        spans = decode_greedy(probabilities, self.charset)
        if image.min() == image.max() or any(ROTATED in span.text for span in spans):
            spans = []
        return Hypothesis(gray, probabilities, spans, rotation, stacked, network_name)

    def _resize_crop(self, gray: np.ndarray, stretch: float = 1) -> np.ndarray:
        return self._shape.resize_crop(gray, min(stretch, self._config.max_aspect_ratio * len(gray) / gray.shape[1]))

    def _create_pool(self) -> HypothesisPool:
        return HypothesisPool(self.charset, self._rescorer)

    def _build_token(self, text: str, span: Span, is_character: list[bool]) -> Token:
        frame_count = len(is_character)
        frames = [frame for frame in range(span.start, span.end) if is_character[frame]] or [span.start, span.end - 1]
        start = max(span.start - 0.5, 0) / frame_count
        end = min((span.end + 0.5) / frame_count, 1)
        confidence = 1 / (1 + math.exp(-self._slope * compute_log_odds(span.probability) - self._offset))
        confidence *= self._config.unknown_confidence if UNKNOWN in text else 1
        return Token(text, confidence, start, end, ((frames[0] + 0.5) / frame_count, (frames[-1] + 0.5) / frame_count))


def _has_unknown(hypothesis: Hypothesis) -> bool:
    return any(UNKNOWN in span.text for span in hypothesis.spans)


def _get_network_name(hypothesis: Hypothesis) -> str | None:
    """Return the network for further variants of a crop, or None if no network has read it."""
    return hypothesis.network_name if hypothesis.spans and not _has_unknown(hypothesis) else None


def _rotate(image: np.ndarray, quarter_turns: int) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(image, quarter_turns))
