"""The location of one page in an input file."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Page:
    number: int | None = None
    """Counted from 1 in a PDF or a TIFF of several pages, else None."""
    pixel_count: int = 0
    """From the header; an estimate for a PDF page."""
    location: int | None = None
    """A PDF page's index or a TIFF page's IFD offset. None stands for the whole file."""
    error: str | None = None
    """Why the page is already known to be unreadable."""
