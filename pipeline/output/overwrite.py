"""The overwrite policy of every writer: results, artifacts, reports and model directories."""

import os
import stat
import sys
import uuid
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

InputPath = str | os.PathLike[str] | int
FileId = tuple[int, int]

# Windows locks are mandatory, so the locked byte lies past the data, where it blocks no reader.
_WINDOWS_LOCK_OFFSET = 1 << 40


class OverwritePolicy:
    """Never replaces an input, and replaces other data only if `overwrite` is true. Refusals raise `ValueError`.

    `inputs` holds paths or file descriptors, and is iterated only if an output path already exists.
    """

    def __init__(self, inputs: Iterable[InputPath] = (), overwrite: bool = False) -> None:
        self._inputs = inputs
        self.overwrite = overwrite

    def check_not_input(self, path: Path) -> None:
        """Raise if `path` is an input under any name, links included."""
        file_id = _get_file_id(path)
        if file_id and file_id in self._input_ids:
            raise ValueError(f"{path} is an input and would be overwritten; choose another output path")

    def check_path(self, path: Path, advice: str = "add --overwrite to replace it") -> None:
        """Raise unless the file or directory `path` may be written. Call it before the work starts."""
        self.check_not_input(path)
        if not self.overwrite and _has_data(path):
            raise ValueError(f"{path} already exists; {advice}")

    def write_file(self, path: Path, data: bytes) -> None:
        """Check `path` and write `data` to it. A failed write leaves an existing file unchanged."""
        self.check_path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file():
            replace_file(path, data)
            return
        # Exclusive creation fails if another process has created the file since the check.
        with path.open("wb" if path.exists() and not path.is_file() else "xb") as file:
            file.write(data)

    @cached_property
    def _input_ids(self) -> set[FileId | None]:
        return set(map(_get_file_id, self._inputs))


def replace_file(path: Path, data: bytes) -> None:
    """Atomically set the content of `path`, keeping its permissions."""
    path = path.resolve()
    temporary_path = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        temporary_path.write_bytes(data)
        if path.exists():
            temporary_path.chmod(stat.S_IMODE(path.stat().st_mode))
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def open_locked(path: Path) -> BinaryIO:
    """Open or create the regular file `path` for reading and writing at offset 0, with an exclusive lock.

    Raises `ValueError` at once if another process holds the lock. The operating system releases the lock when the
    file is closed or the process ends, so it is never stale.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o666), "r+b")
    try:
        _lock_file(file)
    except (BlockingIOError, PermissionError) as error:
        file.close()
        raise ValueError(f"{path} is being written by another command; wait for it or choose another path") from error
    except OSError:  # Some network file systems have no locks.
        pass
    return file


def _lock_file(file: BinaryIO) -> None:
    if sys.platform == "win32":
        import msvcrt

        os.lseek(file.fileno(), _WINDOWS_LOCK_OFFSET, os.SEEK_SET)
        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        finally:
            os.lseek(file.fileno(), 0, os.SEEK_SET)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _has_data(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.is_file() and path.stat().st_size > 0


def _get_file_id(path: InputPath) -> FileId | None:
    """Return the device and inode of a file or directory; None for a pipe, a device or a missing path."""
    try:
        status = os.stat(path)  # noqa: PTH116 (`path` may be a file descriptor)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode) else None
