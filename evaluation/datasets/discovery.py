"""Finds a split's ground-truth files and images, whatever their directories are named."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable
from pathlib import Path, PurePath

from evaluation.datasets.sample import DatasetError, normalize_text

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".heif", ".avif", ".pgm")
_SPLIT_ALIASES = {
    **dict.fromkeys(("train", "training", "traindata"), "train"),
    **dict.fromkeys(("val", "validation"), "val"),
    **dict.fromkeys(("test", "testing", "testdata"), "test"),
}


def list_files(root: Path) -> list[Path]:
    """Return the files below `root` in natural order (2 before 10), without hidden files and archiver metadata."""
    files = (path for path in root.rglob("*") if not is_hidden(path.parts[len(root.parts) :]) and path.is_file())
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(path)))


def is_hidden(parts: Iterable[str]) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in parts)


def is_image(path: PurePath) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def get_image_stem(path: PurePath) -> str:
    """Return the stem of the image that a ground-truth or results file is named after."""
    stem = PurePath(re.sub(r"^(poly_gt|gt|res)_|[_-](gt|mask)$", "", path.stem, flags=re.IGNORECASE))
    return stem.stem if is_image(stem) else stem.name


def normalize_name(name: str) -> str:
    """Return the key under which file names are compared: lower case, in NFC."""
    return normalize_text(name.lower())


class FileIndex:
    """A data set's files. Words such as `Training` in a path identify the file's split."""

    def __init__(self, root: Path, split: str | None) -> None:
        if not root.is_dir():
            raise DatasetError(root, "no such directory")
        self.root = root
        self.split = split and _SPLIT_ALIASES.get(split.lower(), split)
        self.files = list_files(root)
        self._files_by_stem: defaultdict[str, list[Path]] = defaultdict(list)
        for path in self.files:
            self._files_by_stem[normalize_name(path.stem)].append(path)

    def get_relative_name(self, path: Path) -> str:
        return "/".join(path.parts[len(self.root.parts) :])

    def get_split(self, path: Path) -> str | None:
        """Return the split named by the innermost directory, else by the file's name unless that is an image's."""
        *directories, name = self.get_relative_name(path).split("/")
        is_named_after_image = any(map(is_image, self._find_by_stem(path.stem.lower().removeprefix("gt_"))))
        for part in [*reversed(directories), *([] if is_named_after_image else [name])]:
            for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", part):
                if word.lower() in _SPLIT_ALIASES:
                    return _SPLIT_ALIASES[word.lower()]
        return None

    def find_files(self, pattern: str) -> list[Path]:
        """Return the files, of any split, whose name matches the regular expression `pattern`, ignoring case."""
        return [path for path in self.files if re.fullmatch(pattern, path.name, re.IGNORECASE)]

    def select_split(self, files: list[Path], description: str) -> list[Path]:
        """Return the `files` of the requested split; by default the test split, or the only one."""
        if not files:
            raise DatasetError(self.root, f"found no {description}")
        files_by_split: defaultdict[str | None, list[Path]] = defaultdict(list)
        for path in files:
            files_by_split[self.get_split(path)].append(path)
        if len(files_by_split) == 1 and (self.split is None or None in files_by_split):
            return files
        split = self.split or "test"
        if split not in files_by_split:
            available = ", ".join(sorted(filter(None, files_by_split)))
            raise DatasetError(self.root, f"no {split} split; choose one with --split: {available}")
        return files_by_split[split]

    def find_sibling(self, path: Path, suffixes: Iterable[str]) -> Path | None:
        """Return the file with the directory and stem of `path`, and the first of `suffixes` that exists."""
        siblings = {file.suffix.lower(): file for file in self._find_by_stem(path.stem) if file.parent == path.parent}
        return next((siblings[suffix] for suffix in suffixes if suffix in siblings), None)

    def find_image(self, stem: str, ground_truth_path: Path, excluded: Container[Path] = ()) -> Path | None:
        """Return the image with `stem` that is in the split of `ground_truth_path`, and nearest to it in the tree."""
        split = self.get_split(ground_truth_path)
        candidates = [
            path
            for path in self._find_by_stem(stem)
            if is_image(path)
            and path != ground_truth_path
            and path not in excluded
            and (split is None or self.get_split(path) in (split, None))
        ]

        def get_rank(path: Path) -> tuple[bool, int]:
            is_mask = re.search("ground_?truth|mask", self.get_relative_name(path.parent), re.IGNORECASE)
            return not is_mask, len(set(path.parents) & set(ground_truth_path.parents))

        if len(candidates) > 1:
            candidates.sort(key=get_rank, reverse=True)
            if get_rank(candidates[0]) == get_rank(candidates[1]):
                raise DatasetError(ground_truth_path, f"matches two images, {candidates[0]} and {candidates[1]}")
        return candidates[0] if candidates else None

    def _find_by_stem(self, stem: str) -> list[Path]:
        return self._files_by_stem[normalize_name(stem)]
