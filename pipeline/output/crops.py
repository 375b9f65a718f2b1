"""A directory of word crops and their labels. It is append-only, so corrected labels are never lost."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from pipeline.output.overwrite import open_locked, replace_file
from pipeline.result import Result

LABELS_NAME = "gt.txt"
MANIFEST_NAME = "crops.jsonl"

_CROP_NAME = re.compile(r"word_(\d+)\.png", re.IGNORECASE)


class CropWriter:
    """Writes each crop's manifest record, image and label, in that order, and holds the directory's lock.

    A crop that the manifest already lists keeps its name, and only its missing parts are written. Reading an image
    again, as after an interruption, therefore adds no duplicates.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._labels_path = directory / LABELS_NAME
        self._manifest = open_locked(directory / MANIFEST_NAME)
        try:
            self._load_state()
        except BaseException:
            self.close()
            raise

    def write_crops(self, result: Result, crops: Iterable[bytes]) -> None:
        """Save `crops`, the PNG files of `result.words`."""
        labels = []
        for index, (word, data) in enumerate(zip(result.words, crops, strict=True)):
            identity = json.dumps([os.path.abspath(result.image or ""), result.page, index, word.text])  # noqa: PTH100
            crop_id = hashlib.blake2b(identity.encode() + data, digest_size=12).hexdigest()
            if crop_id not in self._names_by_id:
                self._last_number += 1
                name = f"word_{self._last_number}.png"
                self._names_by_id[crop_id] = name
                record = {"crop": name, "image": result.image, "page": result.page, **word.to_dict(), "id": crop_id}
                self._manifest.write(json.dumps(record).encode() + b"\n")
                self._manifest.flush()
            name = self._names_by_id[crop_id]
            if not (self._directory / name).exists():
                replace_file(self._directory / name, data)
            if name not in self._labeled_names:
                self._labeled_names.add(name)
                labels.append(_format_label(name, word.text))
        self._append_labels("".join(labels).encode())

    def close(self) -> None:
        self._manifest.close()

    def _load_state(self) -> None:
        labels = read_labels(self._directory)
        self._labeled_names = {match[0].lower() for match in _CROP_NAME.finditer(labels)}
        self._names_by_id: dict[str, str] = {}
        line = b"\n"
        for line in self._manifest:
            with suppress(ValueError, KeyError, TypeError):  # A record that an interruption left incomplete.
                record = json.loads(line)
                if _CROP_NAME.fullmatch(record["crop"]):
                    self._names_by_id[record["id"]] = record["crop"]
        if not line.endswith(b"\n"):
            self._manifest.write(b"\n")
        names = chain(
            self._labeled_names, self._names_by_id.values(), (path.name for path in self._directory.iterdir())
        )
        self._last_number = max((int(match[1]) for name in names if (match := _CROP_NAME.fullmatch(name))), default=0)

    def _append_labels(self, data: bytes) -> None:
        """Open the file for each image, since an editor may have replaced it. A failed write is rolled back."""
        with self._labels_path.open("a+b") as file:
            size = file.tell()
            file.seek(max(0, size - 1))
            separator = b"\n" if data and file.read(1) not in (b"", b"\n", b"\r") else b""
        try:
            with self._labels_path.open("ab") as file:
                file.write(separator + data)
        except OSError:
            os.truncate(self._labels_path, size)
            raise


def read_labels(directory: Path) -> str:
    """Return the text of a directory's label file. Raise `ValueError` if UTF-8 rows cannot be appended to it."""
    path = directory / LABELS_NAME
    try:
        return path.read_text("utf-8-sig") if path.exists() else ""
    except UnicodeDecodeError as error:
        raise ValueError(f"cannot add labels to {path}: save it as UTF-8") from error


def _format_label(name: str, text: str | None) -> str:
    escaped_text = re.sub(r'["\\]', r"\\\g<0>", text or "")
    return f'{name}, "{escaped_text}"\n'
