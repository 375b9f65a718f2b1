"""The images that the speed benchmark times, and the ways to run an engine on them."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from benchmarks.speed import engines
from benchmarks.speed.meters import Measurement, measure_command
from evaluation.datasets import Sample
from evaluation.evaluator import join_texts
from evaluation.protocols import score_bag_of_words


@dataclass(frozen=True)
class Workload:
    samples: list[Sample]
    peer_interpreter: Path | None
    temporary_directory: Path

    @property
    def paths(self) -> list[Path]:
        return [sample.image.resolve() for sample in self.samples if sample.image]

    def select_peers(self, *names: str) -> tuple[str, ...]:
        return names if self.peer_interpreter else ()

    def run_command(self, paths: Sequence[Path], *flags: str) -> Measurement:
        return measure_command(sys.executable, "-m", "pipeline", "run", "--format=json", *flags, *paths)

    def run_engine(self, name: str, start: str, paths: Sequence[Path]) -> Measurement:
        if name.startswith("ours"):
            return measure_command(sys.executable, "-m", engines.__name__, name, start, *paths)
        assert self.peer_interpreter
        return measure_command(self.peer_interpreter, engines.__file__, name, start, *paths)

    def format_word_f(self, measurement: Measurement) -> str:
        """Return the bag-of-words f over the samples that have transcriptions."""
        texts = zip((join_texts(sample.items) for sample in self.samples), measurement.texts, strict=True)
        pairs = [pair for pair in texts if pair[0]]
        return f"{score_bag_of_words(*zip(*pairs, strict=True))['f']:.3f}" if pairs else "none"

    def save_image(self, image: Image.Image, name: str) -> Path:
        image.save(self.temporary_directory / name, quality=90)
        return self.temporary_directory / name
