"""Receives a request's file into a temporary file, so that queued requests hold no memory."""

import shutil
import tempfile
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from pipeline.input.paths import STDIN

FILE_FIELD = "file"


@dataclass(frozen=True)
class Upload:
    path: Path
    name: str
    """The client's file name, which only labels the rows; `STDIN` for a raw body."""


@asynccontextmanager
async def receive_uploads(request: Request, fields: Collection[str] = (FILE_FIELD,)) -> AsyncIterator[list[Upload]]:
    """Yield a file for each of the multipart `fields`, deleted on exit. A single file may also be the raw body."""
    with tempfile.TemporaryDirectory(prefix="scene-text-") as directory:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            yield await _save_form(request, fields, Path(directory))
        elif len(fields) == 1:
            yield [await _save_body(request, Path(directory, FILE_FIELD))]
        else:
            raise HTTPException(HTTPStatus.BAD_REQUEST, f"send multipart/form-data with {' and '.join(fields)}")


async def _save_body(request: Request, path: Path) -> Upload:
    with path.open("wb") as file:
        async for chunk in request.stream():
            file.write(chunk)
    return Upload(path, STDIN)


async def _save_form(request: Request, fields: Collection[str], directory: Path) -> list[Upload]:
    uploads = []
    async with request.form(max_files=len(fields)) as form:
        if unknown_fields := [name for name in form if name not in fields]:
            message = (
                f"unknown multipart field {unknown_fields[0]!r}: send {' and '.join(fields)}, with options in the query"
            )
            raise HTTPException(HTTPStatus.BAD_REQUEST, message)
        for name in fields:
            part = form.get(name)
            if not isinstance(part, UploadFile):
                raise HTTPException(HTTPStatus.BAD_REQUEST, f"the multipart field {name!r} must hold a file's bytes")
            await run_in_threadpool(_copy_file, part.file, directory / name)
            uploads.append(Upload(directory / name, part.filename or STDIN))
    return uploads


def _copy_file(source: BinaryIO, path: Path) -> None:
    with path.open("wb") as file:
        shutil.copyfileobj(source, file)
