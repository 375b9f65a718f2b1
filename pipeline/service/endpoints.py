"""The `/v1` endpoints."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from pipeline.batch.jobs import TASKS, JobResult
from pipeline.output.formats import VIDEO_FORMATS
from pipeline.result import Failure, Row
from pipeline.service import tasks
from pipeline.service.config import ServiceConfig
from pipeline.service.dispatch import Dispatcher
from pipeline.service.parameters import TRAINING_FORMAT, parse_query
from pipeline.service.uploads import FILE_FIELD, Upload, receive_uploads

JSON_LINES = "application/x-ndjson"
MEDIA_TYPES = {
    "json": JSON_LINES,
    "text": "text/plain",
    "csv": "text/csv",
    "hocr": "application/xhtml+xml",
    "icdar": "application/zip",
    "srt": "application/x-subrip",
    "pdf": "application/pdf",
    TRAINING_FORMAT: "application/zip",
}
FORM_FIELDS = {**dict.fromkeys((*TASKS, "preview"), (FILE_FIELD,)), "export": (FILE_FIELD, "rows")}
"""The multipart fields of each route."""

_FORMATS_WITH_ERROR_ROWS = ("json", "csv")


@dataclass(frozen=True)
class Endpoint:
    """The ASGI application of `/v1/<route>`. It keeps the uploads until the response has been sent."""

    route: str
    dispatcher: Dispatcher
    config: ServiceConfig

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        options = parse_query(self.route, request.query_params)
        with suppress(ClientDisconnect):
            async with AsyncExitStack() as stack:
                uploads = await stack.enter_async_context(receive_uploads(request, FORM_FIELDS[self.route]))
                response = await _cancel_on_disconnect(receive, self._create_response(uploads, options, stack))
                await response(scope, receive, send)

    async def _create_response(self, uploads: list[Upload], options: dict[str, Any], stack: AsyncExitStack) -> Response:
        if self.route == "preview":
            image = await self.dispatcher.call_task(tasks.render_preview, uploads[0].path, options.get("page", 1))
            return Response(image, media_type="image/jpeg")
        format = options.pop("format", "json")
        if self.route == "export":
            _check_format(format, is_video=False)
            rows = await self.dispatcher.call_task(tasks.parse_rows, uploads[1].path)
            return await self._format_rows(uploads[0], rows, "run", format)
        return await self._read_upload(uploads[0], format, options, stack)

    async def _read_upload(
        self, upload: Upload, format: str, options: dict[str, Any], stack: AsyncExitStack
    ) -> Response:
        preset = options.pop("preset", None)
        fps = options.pop("fps", None)
        jobs = await self.dispatcher.plan_jobs(upload, self.route, options, fps)
        page_count = jobs[0].input_page_count
        if page_count > self.config.max_page_count:
            message = f"the file has {page_count:,} pages, and the limit is {self.config.max_page_count:,}"
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        _check_format(format, is_video=jobs[0].kind == "video")
        results = await stack.enter_async_context(aclosing(self.dispatcher.stream_results(jobs, preset)))
        if format == "json" and page_count > 1:
            return StreamingResponse(
                _encode_rows(results), media_type=JSON_LINES, headers={"X-Page-Count": str(page_count)}
            )
        rows = []
        async for result in results:
            if page_count == 1 or format not in _FORMATS_WITH_ERROR_ROWS:
                _check_result(result)
            rows.append(result.row)
        if format == "json":
            return Response(
                _encode_row(rows[0]), media_type=JSON_LINES if jobs[0].kind == "pdf" else "application/json"
            )
        return await self._format_rows(upload, rows, self.route, format)

    async def _format_rows(self, upload: Upload, rows: list[Row], task: str, format: str) -> Response:
        if format == TRAINING_FORMAT:
            body = await self.dispatcher.call_task(tasks.build_training_set, upload.path, rows)
        else:
            body = await self.dispatcher.call_task(tasks.format_rows, upload.path, rows, task, format)
        return Response(body, media_type=MEDIA_TYPES[format])


async def _cancel_on_disconnect(receive: Receive, response: Awaitable[Response]) -> Response:
    """Return the response, or raise `ClientDisconnect` as soon as the client leaves. The body must have been read."""

    async def wait_for_disconnect() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    work = asyncio.ensure_future(response)
    listener = asyncio.create_task(wait_for_disconnect())
    try:
        await asyncio.wait([work, listener], return_when=asyncio.FIRST_COMPLETED)
    finally:
        listener.cancel()
        work.cancel()
        await asyncio.wait([work, listener])
    if work.cancelled():
        raise ClientDisconnect
    return work.result()


def _check_format(format: str, is_video: bool) -> None:
    if is_video and format not in VIDEO_FORMATS:
        message = f"format {format} cannot hold a video; use {', '.join(VIDEO_FORMATS)}"
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, message)
    if format == "srt" and not is_video:
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, "format srt needs a video")


def _check_result(result: JobResult) -> None:
    if isinstance(result.row, Failure):
        status = HTTPStatus.INTERNAL_SERVER_ERROR if result.is_internal_error else HTTPStatus.UNPROCESSABLE_ENTITY
        raise HTTPException(status, (f"page {result.row.page}: " if result.row.page else "") + result.row.error)


def _encode_row(row: Row) -> str:
    return json.dumps(row.to_dict()) + "\n"


async def _encode_rows(results: AsyncIterator[JobResult]) -> AsyncIterator[str]:
    async for result in results:
        yield _encode_row(result.row)
