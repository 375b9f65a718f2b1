"""The service's OpenAPI document."""

from importlib.metadata import version
from typing import Any

from pipeline.service.endpoints import FORM_FIELDS, JSON_LINES, MEDIA_TYPES
from pipeline.service.parameters import get_parameters

_SUMMARIES = {
    "run": "Detect and read the text of an image, a PDF or a video",
    "detect": "Detect lines and words without reading them",
    "read": "Read an image that is cropped to a word or a line",
    "preview": "Render one upright page as a JPEG",
    "export": "Convert rows of /v1/run, which may have been corrected, to another format or a training set",
}
_ERRORS = {
    "400": "A query parameter or the multipart body is invalid",
    "408": "The upload stalled",
    "413": "The body or its page count is over the limit",
    "422": "The file cannot be read, or the reader rejects an option",
    "500": "The file crashes its worker",
    "503": "The queue is full",
}
_BINARY = {"type": "string", "format": "binary"}
_STRING = {"type": "string"}
_INTEGER = {"type": "integer"}


def build_openapi() -> dict[str, Any]:
    paths: dict[str, Any] = {f"/v1/{route}": {"post": _describe_route(route)} for route in FORM_FIELDS}
    paths["/healthz"] = {"get": {"summary": "Liveness", "responses": {"200": {"description": "The service is up"}}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Scene text reader", "version": version("scene-text-reader")},
        "paths": paths,
        "components": {"schemas": _describe_schemas()},
    }


def _describe_route(route: str) -> dict[str, Any]:
    fields = FORM_FIELDS[route]
    bodies = {"multipart/form-data": {"schema": _describe_object(dict.fromkeys(fields, _BINARY), *fields)}}
    if len(fields) == 1:
        bodies["application/octet-stream"] = {"schema": _BINARY}
    parameters = get_parameters(route)
    content: dict[str, Any] = {"image/jpeg": {}}
    if "format" in parameters:
        row = {"schema": _reference_schema("Reading" if route == "read" else "Result")}
        content = {MEDIA_TYPES[format]: {} for format in parameters["format"].schema["enum"]}
        content |= {"application/json": row, JSON_LINES: row}
    error = {"application/json": {"schema": _reference_schema("Error")}}
    return {
        "operationId": route,
        "summary": _SUMMARIES[route],
        "parameters": [
            {"name": name, "in": "query", "description": parameter.description, "schema": parameter.schema}
            for name, parameter in parameters.items()
        ],
        "requestBody": {"required": True, "content": bodies},
        "responses": {
            "200": {"description": "Success", "content": content},
            **{status: {"description": text, "content": error} for status, text in _ERRORS.items()},
        },
    }


def _describe_schemas() -> dict[str, Any]:
    reading = {"text": _STRING, "confidence": {"type": "number", "minimum": 0, "maximum": 1}}
    word = reading | {"quad": _describe_array(_describe_array(_INTEGER))}
    line = word | {"source": _STRING, "script": _STRING, "block": _INTEGER, "row": _INTEGER}
    line["words"] = _describe_array(_reference_schema("Word"))
    source = {"image": _STRING, "page": _INTEGER}
    result: dict[str, Any] = source | dict.fromkeys(("width", "height", "orientation"), _INTEGER)
    result["lines"] = _describe_array(_reference_schema("Line"))
    result["tracks"] = _describe_array({"type": "object"})
    return {
        "Word": _describe_object(word, "confidence", "quad"),
        "Line": _describe_object(line, "confidence", "quad", "words"),
        "Result": _describe_object(result, "width", "height"),
        "Reading": _describe_object(source | reading, "text", "confidence"),
        "Error": _describe_object({"error": _STRING}, "error"),
    }


def _describe_object(properties: dict[str, Any], *required: str) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required}


def _describe_array(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def _reference_schema(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}
