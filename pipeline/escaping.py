"""Escapes file names and recognized text for terminals, CSV and markup."""

import re

# Control characters, line separators, direction overrides, undecodable bytes of file names, and what XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def escape_unprintable(text: str) -> str:
    """Return `text` on one line, with a backslash escape for each character that a terminal would interpret."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
