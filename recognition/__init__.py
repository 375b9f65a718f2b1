"""Crops in; text, confidence and character positions out."""

from pathlib import Path

DEFAULT_MODEL_DIRECTORY = Path(__file__).with_name("model")
