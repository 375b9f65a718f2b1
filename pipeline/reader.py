"""`Reader`: detection and recognition, composed."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import cv2
import numpy as np

import detection
import recognition
from detection.types import Line as DetectedLine
from detection.types import Trace
from ocrbase.geometry import convert_to_quad, measure_polygon
from ocrbase.runtime import check_device, count_usable_cores
from pipeline.alignment import RecognizedLine, crop_text, mark_illegible_words, read_line
from pipeline.input.header import Encoded
from pipeline.input.images import Photo, Source, load
from pipeline.input.video import DEFAULT_FPS
from pipeline.reading_order import arrange_lines
from pipeline.result import Line, Quad, Reading, Result, VideoResult, Word
from pipeline.zeros import resolve_zeros
from recognition.bidi import order_words
from recognition.constraints import Constraints
from recognition.languages import parse_languages
from recognition.recognizer import Recognizer
from recognition.scripts import get_script
from recognition.wordlist import read_words

PathName = str | os.PathLike[str]
Model = TypeVar("Model")

_PRESETS = ("default", "paper")
_MIN_FITTING_CONFIDENCE = 0.1  # under `allow`, a word below it does not fit the allowed characters
_MIN_PARALLEL_LINES = 4  # fewer are not worth a thread pool
_CROP_HEIGHT_RANGE = (32, 128)  # of `Word.crop`, in pixels


class _LazyModel(Generic[Model]):
    """Loads a model once, in whichever thread first needs it."""

    def __init__(self, load_model: Callable[[], Model]) -> None:
        self._load_model = load_model
        self._lock = threading.Lock()
        self._model: Model | None = None

    def get(self) -> Model:
        with self._lock:
            if self._model is None:
                self._model = self._load_model()
            return self._model


class Reader:
    """Detects and reads text. One reader may be shared by threads.

    A default model is loaded on first use. A model directory, `allow`, `lexicon` or `languages` is validated here, by
    loading the model that it concerns. Those three options and `min_confidence` can also be given for one call.

    Args:
        preset: "default", or "paper" for the published method without the learned text prior.
        detector, recognizer: model directories written by `train`, in place of the default ones.
        allow: the only characters to read.
        lexicon: the words to expect, or a file with one to a line.
        languages: ISO 639-1 codes, such as ["pl", "en"] or "pl,en", whose alphabets are the only ones to read.
        min_confidence: words below it are dropped by `run` and `detect`.
        device: "cpu" or "cuda".
        threads: cores for one image; by default, all that the process may use. OpenCV has one thread pool for the
            whole process, so a value given here limits that too.
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        detector: PathName | None = None,
        recognizer: PathName | None = None,
        allow: str | None = None,
        lexicon: PathName | Iterable[str] | None = None,
        languages: str | Iterable[str] | None = None,
        min_confidence: float | None = None,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        if preset not in _PRESETS:
            raise ValueError(f"unknown preset {preset!r}: choose {' or '.join(_PRESETS)}")
        if device != "cpu":
            check_device(device)
        if threads:
            cv2.setNumThreads(threads)
        thread_count = threads or count_usable_cores()
        detector_directory = Path(detector or detection.DEFAULT_MODEL_DIRECTORY)
        recognizer_directory = Path(recognizer or recognition.DEFAULT_MODEL_DIRECTORY)
        self._min_confidence = 0.0
        self._min_confidence = self._get_min_confidence(min_confidence)
        self._thread_count = thread_count
        self._options = _freeze_options(allow, lexicon, languages)
        self._detector = _LazyModel(lambda: detection.load_detector(preset, detector_directory, device, thread_count))
        self._recognizer = _LazyModel(lambda: Recognizer(recognizer_directory, device))
        self._constraints = _LazyModel(lambda: Constraints(self._recognizer.get().charset, **self._options))
        self._build_constraints = lru_cache(4)(lambda **options: Constraints(self._recognizer.get().charset, **options))
        if recognizer is not None or self._options:
            self._constraints.get()
        if detector is not None:
            self._detector.get()

    def run(
        self,
        source: Source,
        *,
        mask: bool = False,
        crops: bool = False,
        allow: str | None = None,
        lexicon: PathName | Iterable[str] | None = None,
        languages: str | Iterable[str] | None = None,
        min_confidence: float | None = None,
    ) -> Result:
        """Detect and read the text of a path, bytes, a PIL image or an RGB array."""
        constraints = self._get_constraints(allow, lexicon, languages)
        threshold = max(self._get_min_confidence(min_confidence), _MIN_FITTING_CONFIDENCE * constraints.has_allowlist)
        image = load(source)
        detected = self._detector.get().detect(image.pixels, mask)
        readings = self._read_lines(image.pixels, detected.lines, constraints)
        if not (constraints.lexicon or constraints.has_allowlist):
            readings = [reading._replace(words=mark_illegible_words(reading.words)) for reading in readings]
        if not constraints.lexicon and constraints.is_allowed("0"):
            resolve_zeros([reading.words for reading in readings])
        texts = [[word.text for word in reading.words] for reading in readings]
        restored = self._recognizer.get().restore_scripts(texts, constraints)
        lines = []
        for line, reading, word_texts in zip(detected.lines, readings, restored, strict=True):
            ordered = [(reading.words[index], word_texts[index]) for index in order_words(word_texts)]
            words = tuple(
                _build_word(image, word.polygon, word.confidence, text, crops)
                for word, text in ordered
                if word.confidence >= threshold
            )
            if words:
                confidence = sum(word.confidence for word in words) / len(words)
                text = " ".join(word.text or "" for word in words)
                quad = _clip_quad(reading.quad, image)
                lines.append(Line(quad, confidence, words, line.source, text, script=get_script(text)))
        return _build_result(image, lines, detected.mask)

    def detect(
        self,
        source: Source,
        *,
        mask: bool = False,
        crops: bool = False,
        sensitive: bool = False,
        min_confidence: float | None = None,
    ) -> Result:
        """Detect lines and words, in any script, without reading them.

        `sensitive` favors recall over precision: it lowers the detection thresholds and ignores `min_confidence`.
        """
        threshold = self._get_min_confidence(min_confidence)
        image = load(source)
        detected = self._detector.get().detect(image.pixels, mask, sensitive=sensitive)
        lines = []
        for line in detected.lines:
            words = tuple(
                _build_word(image, word.polygon, word.confidence, None, crops)
                for word in line.words
                if sensitive or word.confidence >= threshold
            )
            if words:
                lines.append(Line(_clip_quad(line.quad, image), line.confidence, words, line.source))
        return _build_result(image, lines, detected.mask)

    def read(
        self,
        source: Source,
        *,
        allow: str | None = None,
        lexicon: PathName | Iterable[str] | None = None,
        languages: str | Iterable[str] | None = None,
    ) -> Reading:
        """Read an image that is already cropped to one word or line."""
        constraints = self._get_constraints(allow, lexicon, languages)
        image = load(source)
        transcript = self._recognizer.get().read(image.pixels, constraints)
        text = transcript.text
        return Reading(text, transcript.confidence, image.name, image.page, script=get_script(text) if text else None)

    def track(
        self,
        source: Encoded,
        fps: float = DEFAULT_FPS,
        *,
        detect_only: bool = False,
        on_progress: Callable[[float, float | None], None] | None = None,
        **options: Any,
    ) -> VideoResult:
        """Follow the lines of text through a video: a path, bytes or a binary file, sampled `fps` times a second.

        `on_progress` takes the seconds done and the duration, if known. `options` go to `run` or `detect`.
        A truncated video returns its tracks so far, with `error` set.
        """
        from pipeline.tracking import track_video

        options |= _freeze_options(*(options.get(name) for name in ("allow", "lexicon", "languages")))
        read_frame = partial(self.detect if detect_only else self.run, **options)
        return track_video(source, read_frame, fps=fps, threads=self._thread_count, on_progress=on_progress)

    def redact(self, source: Source, match: str | None = None) -> bytes:
        """Return a copy of an image file, without metadata, with its text covered by opaque fill.

        With the regular expression `match`, only the words that it touches and the uncertain words are covered.
        """
        from pipeline.redaction import redact_file

        return redact_file(self, source, match)

    def explain(self, source: Source) -> dict[str, np.ndarray]:
        """Return an image of each stage of detection, uint8 (height, width, 3), by the stage's name."""
        from pipeline.explain import draw_stages

        pixels = load(source).pixels
        trace = Trace()
        return draw_stages(pixels, trace, self._detector.get().detect(pixels, trace=trace).lines)

    def _get_min_confidence(self, min_confidence: float | None) -> float:
        if min_confidence is not None and not 0 <= min_confidence <= 1:
            raise ValueError(f"min_confidence must lie between 0 and 1, not {min_confidence}")
        return self._min_confidence if min_confidence is None else min_confidence

    def _get_constraints(
        self, allow: str | None, lexicon: PathName | Iterable[str] | None, languages: str | Iterable[str] | None
    ) -> Constraints:
        """Each option of a call replaces the reader's own."""
        overrides = _freeze_options(allow, lexicon, languages)
        return self._build_constraints(**self._options | overrides) if overrides else self._constraints.get()

    def _read_lines(
        self, pixels: np.ndarray, lines: Sequence[DetectedLine], constraints: Constraints
    ) -> list[RecognizedLine]:
        read = partial(
            read_line, pixels, read_crop=partial(self._recognizer.get().read, constraints=constraints, folded=True)
        )
        if self._thread_count == 1 or len(lines) < _MIN_PARALLEL_LINES:
            return list(map(read, lines))
        with ThreadPoolExecutor(self._thread_count) as pool:  # The networks and OpenCV release the GIL.
            return list(pool.map(read, lines))


def _freeze_options(
    allow: str | None, lexicon: PathName | Iterable[str] | None, languages: str | Iterable[str] | None
) -> dict[str, Any]:
    """Return the options that are given, as hashable arguments of `Constraints`."""
    if isinstance(lexicon, str | os.PathLike):
        lexicon = read_words(Path(lexicon))
    options = {
        "allow": allow,
        "lexicon": None if lexicon is None else tuple(lexicon),
        "languages": None if languages is None else parse_languages(languages),
    }
    return {name: value for name, value in options.items() if value is not None}


def _clip_quad(quad: np.ndarray, image: Photo) -> Quad:
    return quad.clip(0, image.pixels.shape[1::-1]).tolist()


def _build_word(image: Photo, polygon: np.ndarray, confidence: float, text: str | None, with_crop: bool) -> Word:
    crop = None
    if with_crop:
        crop = crop_text(image.pixels, polygon, round(np.clip(measure_polygon(polygon)[1], *_CROP_HEIGHT_RANGE)))
    return Word(_clip_quad(convert_to_quad(polygon), image), confidence, text, crop)


def _build_result(image: Photo, lines: list[Line], mask: np.ndarray | None) -> Result:
    height, width = image.pixels.shape[:2]
    return Result(width, height, arrange_lines(lines, image.pixels), image.name, image.page, image.orientation, mask)
