"""The options of `train`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

FAST = "fast"  # the value of `only` that names the network for clear print


@dataclass(frozen=True)
class WordSource:
    path: Path
    weight: float = 1.0  # its relative frequency among the word lists


@dataclass(frozen=True)
class TrainingConfig:
    """What to train on, and which model to start from. Each field is the flag of the same name."""

    data: Sequence[str] = ()
    val: Sequence[str] = ()
    fonts: Sequence[Path] = ()
    words: Sequence[WordSource] = ()
    rendered: float | None = None
    start: Path | None = None  # None for random weights
    batch: int = 32
    preset: str = "default"
    backgrounds: Path | None = None
    latin: bool = False
    only: str | None = None
    deepen: int = 0
    sift: bool = False


@dataclass(frozen=True)
class Run:
    """Where a run writes, and its schedule."""

    output: Path
    minutes: float  # in all, over every resumption
    interval: float  # minutes between checkpoints
    rate: float
    device: str = "cpu"
    freeze_fraction: float = 1.0  # the fraction of `minutes` from which batch-norm statistics stay fixed
