"""An open input file as a sequence of pages, whether it is a PDF, a TIFF or a single image."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from pipeline.input.header import (
    Encoded,
    ImageError,
    get_source_name,
    identify_image,
    open_file,
    read_bytes,
    translate_decode_errors,
)
from pipeline.input.page import Page
from pipeline.input.pdf import PdfDocument, is_pdf
from pipeline.input.tiff import TiffDocument, is_tiff
from pipeline.input.video import is_video

_SIGNATURE_LENGTH = 1024


class Document:
    """Its methods raise `ImageError`."""

    def __init__(self, file: IO[bytes], name: str | None) -> None:
        self.file = file
        self.name = name
        with translate_decode_errors(name):
            self.tiff = TiffDocument(file) if is_tiff(file) else None
            self.pdf = PdfDocument(file) if is_pdf(file) else None

    def list_pages(self) -> list[Page]:
        """Return at least one page, without decoding any."""
        with translate_decode_errors(self.name):
            if container := self.tiff or self.pdf:
                return container.list_pages()
            if is_video(read_bytes(self.file, 0, _SIGNATURE_LENGTH)):
                raise ImageError("it is a video, not an image; use Reader.track")
            with identify_image(self.file) as image:
                return [Page(pixel_count=image.width * image.height)]

    def extract_pages(self, pages: Sequence[Page]) -> tuple[bytes, list[Page]]:
        """Return a file that holds `pages` and as little else as possible, and their locations in it."""
        with translate_decode_errors(self.name):
            container = self.tiff or self.pdf
            if container and pages[0].number:
                return container.extract_pages(pages)
            return read_bytes(self.file), list(pages)


@contextmanager
def open_document(source: Encoded) -> Iterator[Document]:
    with open_file(source) as file:
        document = Document(file, get_source_name(source))
        try:
            yield document
        finally:
            if document.pdf:
                document.pdf.close()
