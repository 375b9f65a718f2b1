"""Model directories: `model.json` for the settings, beside an ONNX network and its trainable weights."""

import json
from pathlib import Path
from typing import Any

FORMAT = 5
SETTINGS = "model.json"
NETWORK = "model.onnx"
WEIGHTS = "weights.safetensors"


def read_settings(directory: Path, kind: str) -> dict[str, Any]:
    """Return the settings of a "recognizer" or "detector" directory."""
    try:
        settings = json.loads((directory / SETTINGS).read_text(encoding="utf-8"))
        stored_kind = settings["kind"]
        version = int(settings["format"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{directory} is not a model directory: it has no readable {SETTINGS}") from error
    if stored_kind != kind:
        raise ValueError(f"{directory} holds a {stored_kind}, not a {kind}")
    if version > FORMAT:
        raise ValueError(f"{directory} has model format {version}, and this release reads up to {FORMAT}: upgrade it")
    return settings
