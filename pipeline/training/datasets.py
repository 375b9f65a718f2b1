"""Labelled data as the command line names it: `DATASET:ROOT`, a directory in ICDAR format, or a list of crops."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from evaluation.datasets import DatasetError, Sample, load, read_labels
from pipeline.input import images
from pipeline.training.config import WordSource
from pipeline.training.synthesis.texts import WordList
from recognition.wordlist import read_words


def read_source(source: str, split: str = "train") -> list[Sample]:
    """Read `split` of a data set, unless `source` names another as `DATASET@SPLIT:ROOT`."""
    path = Path(source)
    if path.is_file():
        return [Sample(name=image.name, image=image, text=text) for image, text in read_labels(path)]
    if path.is_dir():
        source = f"icdar:{source}"
    name, _, root = source.partition(":")
    if not root:
        raise ValueError(f"{source}: no such label list or directory")
    dataset, _, named_split = name.partition("@")
    try:
        samples = load(dataset, Path(root), named_split or split)
    except DatasetError as error:
        if named_split:
            raise
        if split != "val":
            raise ValueError(f"{error} (to use another split than {split}, write {dataset}@SPLIT:{root})") from error
        samples = load(dataset, Path(root))  # Most sets publish no validation split.
    if dataset == "icdar2013" and any(Path(root).rglob("*_GT.bmp")):  # Its masks are a task of their own.
        mask_split = named_split or (None if split == "val" else split)
        masks = {sample.name: sample for sample in load("icdar2013-masks", Path(root), mask_split)}
        return [replace(masks.get(sample.name, sample), items=sample.items) for sample in samples]
    return samples


def read_word_lists(sources: Iterable[WordSource]) -> list[WordList]:
    return [WordList(read_words(source.path), source.weight) for source in sources]


class SkippedSamples:
    """Inputs that training leaves out, by cause."""

    def __init__(self) -> None:
        self.names: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, cause: str, name: object) -> None:
        self.names[cause][str(name)] = None

    def load_pixels(self, sample: Sample) -> np.ndarray | None:
        """The sample's image in the frame of its labels, or None after noting why there is none."""
        if sample.image is None:
            self.add("missing images", sample.name)
            return None
        try:
            return images.load(sample.image, upright=sample.text is not None).pixels
        except images.ImageError:
            self.add("unreadable images", sample.image)
            return None

    def report(self, directory: Path) -> None:
        """Count them on standard error, and name them all in the directory's `skipped.txt`."""
        if not self.names:
            return
        directory.mkdir(parents=True, exist_ok=True)
        rows = [f"{cause}: {name}\n" for cause, names in self.names.items() for name in names]
        (directory / "skipped.txt").write_text("".join(rows), encoding="utf-8", errors="replace")
        for cause, names in self.names.items():
            more = f" and {len(names) - 5} more in {directory / 'skipped.txt'}" if len(names) > 5 else ""
            print(f"skipped {len(names)} {cause}: {', '.join(islice(names, 5))}{more}", file=sys.stderr)
