"""Searchable PDF: each input page as it looks, with invisible text over its words."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pikepdf
import pypdfium2

from pipeline.input.document import open_document
from pipeline.input.header import ImageError
from pipeline.input.pdf import PDFIUM_LOCK
from pipeline.output.formats import Sink, Write
from pipeline.output.formats.pdf.font import embed_font_file
from pipeline.output.formats.pdf.image_page import add_image_page
from pipeline.output.formats.pdf.text_layer import PageFrame, add_text_layer, inspect_page
from pipeline.result import Failure, Result, Row

_MAX_PART_BYTES = 64 * 2**20
_MAX_PART_DOCUMENTS = 32  # Each holds a file open.
_PAGES_PER_OPEN = 64  # PDFium keeps every stream that it has parsed until the document is closed.


@contextmanager
def open_writer(sink: Sink) -> Iterator[Write]:
    with tempfile.TemporaryDirectory() as directory:
        builder = _Builder(sink, Path(directory))
        try:
            yield builder.write_row
        finally:
            with builder.finish().open("rb") as file:
                shutil.copyfileobj(file, sink.file)
            sink.file.flush()


class _PdfInput:
    """An input PDF, to which text is added in memory."""

    def __init__(self, source: str | bytes) -> None:
        self._source = source
        self.document = pikepdf.open(io.BytesIO(source) if isinstance(source, bytes) else source)
        self._pages = list(self.document.pages)
        self._font_descriptor = embed_font_file(self.document)
        self._original: pypdfium2.PdfDocument | None = None

    def add_text(self, result: Result) -> None:
        index = _get_page_index(result, len(self._pages))
        if index % _PAGES_PER_OPEN == 0:
            self.close_original()
        with PDFIUM_LOCK:
            if self._original is None:
                self._original = pypdfium2.PdfDocument(self._source)
            if len(self._original) != len(self._pages):
                raise ValueError("damaged PDF (its page count is ambiguous)")
            with closing(self._original[index]) as page:
                frame, existing_centers = inspect_page(page)
        add_text_layer(self.document, self._pages[index], self._font_descriptor, result, frame, existing_centers)

    def close_original(self) -> None:
        with PDFIUM_LOCK:
            if self._original is not None:
                self._original.close()
            self._original = None


class _Builder:
    """Collects pages in parts of bounded size on disk, and then merges the parts."""

    def __init__(self, sink: Sink, directory: Path) -> None:
        self._sink = sink
        self._directory = directory
        self._part_paths: list[Path] = []
        self._input = ExitStack()
        self._pdf_input: _PdfInput | None = None
        self._previous_row: Row | None = None
        self._start_part()

    def write_row(self, row: Row, _name: str) -> None:
        if not isinstance(row, Result | Failure) or (isinstance(row, Failure) and not row.page):
            return
        try:
            previous = self._previous_row
            if not (previous and previous.image == row.image and (previous.page or 1) < (row.page or 1)):
                self._previous_row = None
                self._open_input(row)
            self._previous_row = row
            if isinstance(row, Result):
                self._add_page(row)
        except (ImageError, pikepdf.PdfError, pikepdf.PasswordError, pypdfium2.PdfiumError) as error:
            if isinstance(row, Result):
                raise ValueError(f"cannot be written to a PDF: {getattr(error, 'reason', error)}") from error

    def finish(self) -> Path:
        """Return the path of the whole document."""
        path = self._directory / "document.pdf"
        if self._pdf_input and not self._part_paths and not self._part.pages:
            # A single PDF keeps its metadata, attachments, structure and permissions too.
            with self._input, self._pdf_input.document as document:
                _save_document(document, path)
            return path
        self._close_input()
        if self._part.pages or not self._part_paths:
            self._save_part()
        if len(self._part_paths) == 1:
            return self._part_paths[0]
        with ExitStack() as stack, pikepdf.new() as document:
            for part_path in self._part_paths:
                document.add_pages_from(stack.enter_context(pikepdf.open(part_path)))
            _save_document(document, path)
        return path

    def _open_input(self, row: Row) -> None:
        self._close_input()
        assert self._sink.get_source
        source = self._sink.get_source(row)
        self._source = self._input.enter_context(open_document(source))
        if self._source.pdf:
            self._pdf_input = _PdfInput(source)
            self._input.callback(self._pdf_input.close_original)
        else:
            self._source_pages = self._source.list_pages()

    def _close_input(self) -> None:
        self._input.close()
        if self._pdf_input:
            self._part.add_pages_from(self._pdf_input.document)
            self._part_documents.append(self._pdf_input.document)
            self._pdf_input = None
        if len(self._part_documents) >= _MAX_PART_DOCUMENTS:
            self._save_part()

    def _add_page(self, result: Result) -> None:
        if self._pdf_input:
            self._pdf_input.add_text(result)
            return
        source_page = self._source_pages[_get_page_index(result, len(self._source_pages))]
        page, byte_count = add_image_page(self._part, self._source, source_page, result)
        _, _, width, height = map(float, page.mediabox)
        add_text_layer(self._part, page, self._font_descriptor, result, PageFrame((0, 0, width, height)))
        self._part_byte_count += byte_count
        if self._part_byte_count > _MAX_PART_BYTES:
            self._save_part()

    def _start_part(self) -> None:
        self._part = pikepdf.new()
        self._font_descriptor = embed_font_file(self._part)
        self._part_documents: list[pikepdf.Pdf] = []
        self._part_byte_count = 0

    def _save_part(self) -> None:
        self._part_paths.append(self._directory / f"{len(self._part_paths)}.pdf")
        _save_document(self._part, self._part_paths[-1])
        for document in (self._part, *self._part_documents):
            document.close()
        self._start_part()


def _get_page_index(result: Result, page_count: int) -> int:
    if not 1 <= (result.page or 1) <= page_count:
        raise ValueError(f"the input has no page {result.page}")
    if min(result.width, result.height) < 1:
        raise ValueError(f"width and height must be positive, not {result.width} and {result.height}")
    return (result.page or 1) - 1


def _save_document(document: pikepdf.Pdf, path: Path) -> None:
    document.save(path, min_version="1.5", encryption=document.is_encrypted or None)
