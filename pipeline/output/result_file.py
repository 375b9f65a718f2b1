"""The `--output` file: its lock, its resume state and the record of the options that produced its rows."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from pipeline.output.overwrite import OverwritePolicy, open_locked, replace_file
from pipeline.output.resume import RESUMABLE_FORMATS, ResumeState, read_resume_state

_DEFAULT_OPTIONS = {"preset": "default", "min_confidence": 0}
_PATH_OPTIONS = ("detector", "recognizer", "lexicon")
_SET_OPTIONS = ("allow", "languages")


class ResultFile:
    """Locks an existing file at once, and changes nothing until `open_for_writing`."""

    def __init__(self, path: Path, format: str, task: str, options: Mapping[str, Any], policy: OverwritePolicy) -> None:
        if path.is_dir():
            raise ValueError(f"{path} is a directory; --output takes a file")
        policy.check_not_input(path)
        self._path = path
        self._options_path = path.resolve().with_name(f".{path.resolve().name}.options")
        self._format = format
        self._task = task
        self._options = options
        self._policy = policy
        self._file = open_locked(path) if path.is_file() else None
        self.state = ResumeState()

    def check_replaceable(self) -> None:
        resume_advice = "--resume to continue it or " if self._format in RESUMABLE_FORMATS else ""
        self._policy.check_path(self._path, f"add {resume_advice}--overwrite to replace it")

    def load_state(self, inputs: Sequence[str]) -> bool:
        """Set `state` and return whether the file exists. Raise `ValueError` if its rows came from other options."""
        if self._file is None:
            return False
        self.state = read_resume_state(self._file, self._path, self._format, self._task, inputs)
        if self.state.row_counts and self._options_path.exists():  # Earlier releases recorded no options.
            self._check_options()
        return True

    def open_for_writing(self) -> BinaryIO:
        """Return the file, positioned after its last complete row."""
        if self._file is None and self._path.exists() and not self._path.is_file():  # A pipe or a device.
            self._file = self._path.open("wb")
            return self._file
        if self._file is None:
            self._file = open_locked(self._path)
            self.check_replaceable()  # Another command may have written it since this one started.
        self._file.seek(self.state.length)
        self._file.truncate()
        if self.state.needs_newline:
            self._file.write(b"\n")
        if self._format in RESUMABLE_FORMATS:
            with suppress(OSError):  # The directory may be read-only although the file is writable.
                replace_file(self._options_path, json.dumps(self._describe_options()).encode() + b"\n")
        return self._file

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _check_options(self) -> None:
        try:
            stored = dict(json.loads(self._options_path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise ValueError(f"cannot resume {self._path}: {self._options_path} is damaged; delete it") from error
        current = self._describe_options()
        if stored.get("command") != self._task:
            raise ValueError(f"cannot resume {self._path}: it was not written by `{self._task}`")
        differences = [
            f"--{name.replace('_', '-')} was {stored.get(name, 'not set')}, is {current.get(name, 'not set')}"
            for name in sorted(stored.keys() | current.keys())
            if stored.get(name) != current.get(name)
        ]
        if differences:
            raise ValueError(
                f"cannot resume {self._path} with other reader options ({'; '.join(differences)}): "
                "repeat the earlier options or choose another --output"
            )

    def _describe_options(self) -> dict[str, Any]:
        """Return the options that affect rows, in a form that is equal for equivalent spellings."""
        description: dict[str, Any] = {"command": self._task}
        for name, value in self._options.items():
            if name in _PATH_OPTIONS:
                description[name] = _hash_content(Path(value))
            elif name in _SET_OPTIONS:
                description[name] = ("" if isinstance(value, str) else ",").join(sorted(set(value)))
            elif name != "device" and value != _DEFAULT_OPTIONS.get(name):
                description[name] = value
        return description


def _hash_content(path: Path) -> str:
    """Return a digest of a file, or of a model directory's inference files, that does not depend on its location."""
    model_files = (file for suffix in ("json", "onnx", "npz") for file in path.rglob(f"*.{suffix}"))
    digest = hashlib.sha256()
    for file in [path] if path.is_file() else sorted(model_files):
        digest.update(file.read_bytes())
    return f"sha256:{digest.hexdigest()[:16]}"
