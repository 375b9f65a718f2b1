"""Saves drawings, masks, crops, explanations and redacted copies under the overwrite policy."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path, PurePath

from pipeline.input.paths import DOCUMENT_SUFFIXES, OUTPUT_MARKER
from pipeline.output.crops import LABELS_NAME, MANIFEST_NAME, CropWriter, read_labels
from pipeline.output.overwrite import OverwritePolicy
from pipeline.output.paths import OutputNames
from pipeline.result import Result, Row

ARTIFACT_KINDS = ("draw", "mask", "crops", "explain", "redact")

_SUFFIXES = {"draw": ".jpg", "mask": ".png", "explain": ""}


class ArtifactWriter:
    """`directories` maps artifact kinds to output directories.

    While resuming, files of earlier runs are expected in them. None is replaced: a different file with the same name
    makes the new one take the name suffix ~2, ~3 and so on.
    """

    def __init__(self, directories: Mapping[str, Path], policy: OverwritePolicy, is_resuming: bool = False) -> None:
        self._directories = directories
        self._policy = policy
        self._is_resuming = is_resuming
        self._crop_writer: CropWriter | None = None

    def check_directories(self, input_directories: Iterable[str]) -> None:
        """Raise `ValueError` if an output directory would mix artifacts with inputs, or text with redacted copies."""
        roots = [Path(directory).resolve() for directory in input_directories]
        for kind, directory in self._directories.items():
            if directory.exists() and not directory.is_dir():
                raise ValueError(f"{directory} is a file, not a directory")
            path = directory.resolve()
            if path in roots or (not _is_output_directory(path) and any(map(path.is_relative_to, roots))):
                raise ValueError(f"{directory} is among the input directories; choose a new one for the output")
            redact_directory = self._directories.get("redact")
            if kind != "redact" and redact_directory and path.is_relative_to(redact_directory.resolve()):
                raise ValueError(f"--{kind} would put unredacted text in {redact_directory}; choose another directory")

    def check_files(self, inputs: Sequence[str], names: OutputNames, output: Path | None) -> None:
        """Raise `ValueError` now for a file that would stop the batch midway. `output` is the result file."""
        check_path = self._policy.check_not_input if self._is_resuming else self._policy.check_path
        output_paths = {output.absolute(), output.resolve()} if output else set()
        for kind, directory in self._directories.items():
            if kind == "crops":
                read_labels(directory)
                file_names: Iterable[str] = (LABELS_NAME, MANIFEST_NAME)
            else:
                file_names = (
                    name for index, path in enumerate(inputs) for name in _list_file_names(kind, path, names[index])
                )
            resolved_directory = directory.resolve()
            for name in file_names:
                if resolved_directory / name in output_paths:
                    raise ValueError(f"--{kind} writes to {output}; choose another --output")
                (self._policy.check_not_input if kind == "crops" else check_path)(directory / name)

    def create_directories(self) -> None:
        for directory in list(filter(_is_output_directory, self._directories.values())):
            directory.mkdir(parents=True, exist_ok=True)
            (directory / OUTPUT_MARKER).touch()
        if "crops" in self._directories:
            self._crop_writer = CropWriter(self._directories["crops"])

    def write_artifacts(
        self, row: Row, artifacts: Mapping[str, Mapping[str, bytes]], input_name: str, page_name: str
    ) -> Row:
        """Write the files of one page, and return its row with `mask_file` set."""
        if not isinstance(row, Result) or not artifacts:
            return row
        if self._crop_writer:
            self._crop_writer.write_crops(row, artifacts["crops"].values())
        for copy_number in count(1):
            copy_suffix = f"~{copy_number}" if copy_number > 1 else ""
            files = {
                self._directories[kind] / f"{input_name if kind == 'redact' else page_name}{copy_suffix}{suffix}": data
                for kind in artifacts.keys() - {"crops"}
                for suffix, data in artifacts[kind].items()
            }
            if not self._is_resuming or all(_is_absent_or_prefix(path, data) for path, data in files.items()):
                break
        for path, data in files.items():
            if self._is_resuming and path.exists():
                self._policy.check_not_input(path)
                with path.open("ab") as file:
                    file.write(data[file.tell() :])
            else:
                self._policy.write_file(path, data)
        if "mask" not in artifacts:
            return row
        return replace(row, mask_file=str(self._directories["mask"] / f"{page_name}{copy_suffix}.png"))

    def close(self) -> None:
        if self._crop_writer:
            self._crop_writer.close()


def _list_file_names(kind: str, input_path: str, name: str) -> list[str]:
    """Return the names that an input's first artifact of `kind` may have, without opening the input."""
    input_suffix = PurePath(input_path).suffix
    if kind == "redact":
        return [name + input_suffix]
    page_suffixes = ("", "-page1") if input_suffix.lower() in DOCUMENT_SUFFIXES else ("",)
    return [name + page_suffix + _SUFFIXES[kind] for page_suffix in page_suffixes]


def _is_absent_or_prefix(path: Path, data: bytes) -> bool:
    """Return whether writing `data` to `path` loses nothing. An interrupted run leaves all or part of the same data."""
    return not path.exists() or (path.is_file() and data.startswith(path.read_bytes()))


def _is_output_directory(directory: Path) -> bool:
    return not directory.exists() or (directory / OUTPUT_MARKER).exists() or not any(directory.iterdir())
