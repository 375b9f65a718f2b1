"""An RGB array in; lines, words and a pixel mask out."""

from pathlib import Path

from detection.config import DEFAULT_MODEL_DIRECTORY as DEFAULT_MODEL_DIRECTORY
from detection.types import Detector


def load_detector(
    preset: str = "default", directory: Path = DEFAULT_MODEL_DIRECTORY, device: str = "cpu", threads: int = 1
) -> Detector:
    if preset == "default":
        from detection.guided.detector import GuidedDetector

        return GuidedDetector(directory, device, threads)
    if preset == "paper":
        from detection.paper.detector import PaperDetector

        return PaperDetector(directory)
    raise ValueError(f"unknown preset {preset!r}: choose default or paper")
