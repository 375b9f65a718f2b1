"""Imports the packages that only an extra installs."""

from importlib import import_module
from typing import Any

DISTRIBUTION_NAME = "scene-text-reader"


class MissingExtraError(ValueError):
    """An optional package is not installed. The message is one line and contains the install command."""


def import_extra(module_name: str, extra: str) -> Any:
    """Import and return `module_name`, or raise `MissingExtraError` with the command that installs `extra`."""
    try:
        return import_module(module_name)
    except ImportError as error:
        raise MissingExtraError(
            f'the `{extra}` extra is required ({error}): pip install "{DISTRIBUTION_NAME}[{extra}]"'
        ) from error
