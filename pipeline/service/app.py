"""The ASGI application: its routes and middleware."""

import json
from functools import partial
from http import HTTPStatus
from importlib.resources import files

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pipeline.service.config import ServiceConfig
from pipeline.service.dispatch import Dispatcher
from pipeline.service.endpoints import FORM_FIELDS, Endpoint
from pipeline.service.limits import LimitMiddleware, create_error_response
from pipeline.service.openapi import build_openapi

# Not taken from `mimetypes`, whose Windows registry entries can make a browser reject a module script.
_STATIC_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_STATIC_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(dispatcher: Dispatcher, config: ServiceConfig) -> Starlette:
    routes = [Route(f"/v1/{route}", Endpoint(route, dispatcher, config), methods=["POST"]) for route in FORM_FIELDS]
    routes.append(_create_static_route("/healthz", b'{"status": "ok"}', "application/json"))
    routes.append(_create_static_route("/openapi.json", json.dumps(build_openapi()).encode(), "application/json"))
    for file in (files(__package__) / "static").iterdir():
        if media_type := _STATIC_MEDIA_TYPES.get(file.name.rpartition(".")[2]):
            path = "/" if file.name == "index.html" else f"/static/{file.name}"
            routes.append(_create_static_route(path, file.read_bytes(), media_type))
    return Starlette(
        routes=routes,
        middleware=[Middleware(LimitMiddleware, config)],
        exception_handlers={HTTPException: _handle_error, Exception: _handle_error},
    )


def _create_static_route(path: str, body: bytes, media_type: str) -> Route:
    return Route(path, partial(_send_static_body, body, media_type))


async def _send_static_body(body: bytes, media_type: str, _request: Request) -> Response:
    return Response(body, media_type=media_type, headers=_STATIC_HEADERS)


async def _handle_error(_request: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):
        error = HTTPException(HTTPStatus.INTERNAL_SERVER_ERROR, f"{type(error).__name__}; see the server's log")
    return create_error_response(error)
