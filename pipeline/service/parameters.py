"""Query parameters. They are named as the command's flags, and none of them is a path."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException

from pipeline.batch.jobs import TASKS
from pipeline.output import formats

TRAINING_FORMAT = "training"

_PRESETS = ("default", "paper")
_FILE_NAME = re.compile(r"(\.{0,2}|~)/.*|[a-z]:\\.*|.*\.(txt|csv|tsv)", re.IGNORECASE)


@dataclass(frozen=True)
class Parameter:
    description: str
    schema: Mapping[str, Any]
    """Its JSON Schema."""
    parse: Callable[[str], Any] = str
    """Converts the text. The values of a repeated array parameter arrive joined by newlines."""


def get_parameters(route: str) -> dict[str, Parameter]:
    """Return the parameters of `/v1/<route>` by name."""
    if route == "preview":
        return {"page": Parameter("The page to render", {"type": "integer", "minimum": 1}, _parse_page)}
    if route == "export":
        return {"format": _create_choice("The response's format", (*formats.get_formats("run"), TRAINING_FORMAT))}
    assert route in TASKS
    parameters = {"format": _create_choice("The response's format; by default json", formats.get_formats(route))}
    words = {"type": "array", "items": {"type": "string"}}
    if route != "detect":
        parameters["allow"] = Parameter("Read only these characters", {"type": "string"})
        parameters["lexicon"] = Parameter("The expected words themselves, not a file", words, _parse_lexicon)
        parameters["languages"] = Parameter("Read only these ISO 639-1 languages", words, _parse_languages)
    if route != "read":
        fraction = {"type": "number", "minimum": 0, "maximum": 1}
        parameters["preset"] = _create_choice("paper: the published detection method", _PRESETS)
        parameters["min-confidence"] = Parameter("Drop words with a lower confidence", fraction, _parse_fraction)
        parameters["fps"] = Parameter("Video frames to sample per second", {"type": "number"}, _parse_rate)
    return parameters


def parse_query(route: str, query: QueryParams) -> dict[str, Any]:
    """Return the values by Python name (`min_confidence`). Raise status 400 for an unknown or invalid parameter."""
    parameters = get_parameters(route)
    texts_by_name: dict[str, list[str]] = {}
    for key, text in query.multi_items():
        texts_by_name.setdefault(key.replace("_", "-"), []).append(text)
    values = {}
    for name, texts in texts_by_name.items():
        try:
            if name not in parameters:
                raise ValueError(f"is not a parameter of /v1/{route}, which takes {', '.join(parameters)}")
            if len(texts) > 1 and parameters[name].schema["type"] != "array":
                raise ValueError("may be given only once")
            if not all(texts):
                raise ValueError("is empty")
            values[name.replace("-", "_")] = parameters[name].parse("\n".join(texts))
        except ValueError as error:
            raise HTTPException(HTTPStatus.BAD_REQUEST, f"{name} {error}") from None
    return values


def _create_choice(description: str, choices: Collection[str]) -> Parameter:
    def parse_choice(text: str) -> str:
        if text not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}, not {text!r}")
        return text

    return Parameter(description, {"type": "string", "enum": list(choices)}, parse_choice)


def _parse_lexicon(text: str) -> list[str]:
    """Split at newlines or, in a single line, at commas. The list type keeps `Reader` from opening it as a path."""
    if _FILE_NAME.fullmatch(text):
        raise ValueError(f"takes words, such as lexicon=OPEN,CLOSED, not the file name {text!r}")
    entries = text.splitlines() if "\n" in text else text.split(",")
    if not (words := [entry.strip() for entry in entries if entry.strip()]):
        raise ValueError("holds no words")
    return words


def _parse_languages(text: str) -> list[str]:
    if not (codes := text.replace(",", " ").split()):
        raise ValueError("must be ISO 639-1 codes, such as pl,en")
    return codes


def _parse_page(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def _parse_fraction(text: str) -> float:
    return _parse_number(text, lambda value: 0 <= value <= 1, "from 0 to 1")


def _parse_rate(text: str) -> float:
    return _parse_number(text, lambda value: 0 < value < math.inf, "above 0")


def _parse_number(text: str, is_valid: Callable[[float], bool], description: str) -> float:
    error = ValueError(f"must be a number {description}, not {text!r}")
    try:
        value = float(text)
    except ValueError:
        raise error from None
    if not is_valid(value):
        raise error
    return value
