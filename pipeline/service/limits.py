"""Admission control: the body size limit, the request queue limit and the upload timeout."""

import asyncio
from contextlib import suppress
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pipeline.service.config import MEGABYTE, ServiceConfig

_RETRY_AFTER_SECONDS = 1


def create_error_response(error: HTTPException) -> JSONResponse:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


class LimitMiddleware:
    """Applies the limits of `config` to POST requests. Declared sizes and a full queue are checked before any read."""

    def __init__(self, app: ASGIApp, config: ServiceConfig) -> None:
        self._app = app
        self._config = config
        self._request_count = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            await self._app(scope, receive, send)
            return
        channel = _LimitedChannel(receive, send, self._config)
        try:
            _check_body_size(int(Headers(scope=scope).get("content-length", 0)), self._config)
            self._check_queue()
        except HTTPException as error:
            await create_error_response(error)(scope, channel.receive, channel.send)
        else:
            self._request_count += 1
            try:
                await self._app(scope, channel.receive, channel.send)
            finally:
                self._request_count -= 1
        await channel.finish_response()

    def _check_queue(self) -> None:
        if self._request_count >= self._config.max_request_count:
            message = f"the queue is full ({self._config.max_request_count} requests); retry later"
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, message, {"Retry-After": str(_RETRY_AFTER_SECONDS)})


class _LimitedChannel:
    """One request's `receive` and `send`, with the limits that apply to a body as it arrives."""

    def __init__(self, receive: Receive, send: Send, config: ServiceConfig) -> None:
        self._receive = receive
        self._send = send
        self._config = config
        self._byte_count = 0
        self._has_more_body = True
        self._is_response_deferred = False

    async def receive(self) -> Message:
        timeout = self._config.upload_timeout
        try:
            async with asyncio.timeout(timeout if self._has_more_body else None):
                message = await self._receive()
        except TimeoutError:
            raise HTTPException(HTTPStatus.REQUEST_TIMEOUT, f"no body data arrived for {timeout:g} seconds") from None
        self._has_more_body = message.get("more_body", False)
        self._byte_count += len(message.get("body", b""))
        _check_body_size(self._byte_count, self._config)
        return message

    async def send(self, message: Message) -> None:
        if self._has_more_body and message["type"] == "http.response.body" and not message.get("more_body"):
            self._is_response_deferred = True
            message = {**message, "more_body": True}
        await self._send(message)

    async def finish_response(self) -> None:
        """End a response that was sent before the body was read.

        Closing a socket with unread data resets it, and a client that is still sending would lose the response.
        """
        if not self._is_response_deferred:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(self._config.drain_timeout):
                while (await self._receive()).get("more_body"):
                    pass
        await self._send({"type": "http.response.body"})


def _check_body_size(byte_count: int, config: ServiceConfig) -> None:
    if byte_count > config.max_body_bytes:
        message = f"the body is larger than the limit of {config.max_body_bytes / MEGABYTE:g} MB"
        raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
