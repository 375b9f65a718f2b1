"""Divides a charset among a model's networks: a general one, experts for groups of scripts, and a fast one."""

from typing import Any, NamedTuple

import numpy as np

from ocrbase.models import NETWORK
from recognition.charset import Charset
from recognition.scripts import COMMON, get_character_script

FAST_NETWORK = "fast.onnx"


class Member(NamedTuple):
    """One of a model's networks."""

    file_name: str
    classes: np.ndarray  # int (output_count,): the charset's class of each output
    scripts: tuple[str, ...] = ()  # an expert's


def list_members(settings: dict[str, Any]) -> list[Member]:
    """Return the general network, then any experts, and then any fast network.

    An expert has its scripts, ASCII, digits and punctuation. The general network has all but the experts' scripts, and
    the fast one has the charset's first `fast_count` classes.
    """
    charset = Charset.from_settings(settings)
    is_general = np.ones(len(charset), bool)
    members = []
    if settings.get("experts"):
        scripts = np.array([get_character_script(character) for character in charset.symbols])
        is_shared = (scripts == COMMON) | [character.isascii() for character in charset.symbols]
        is_shared[Charset.UNKNOWN_CLASS] = True
        for number, group in enumerate(settings["experts"], 1):
            is_own = np.isin(scripts, group)
            is_general &= ~is_own
            members.append(Member(f"expert-{number}.onnx", np.flatnonzero(is_shared | is_own), tuple(group)))
    if "fast_count" in settings:
        members.append(Member(FAST_NETWORK, np.arange(settings["fast_count"])))
    return [Member(NETWORK, np.flatnonzero(is_general)), *members]
