"""Lists, renders and extracts the pages of a PDF. The PDF libraries are imported on first use."""

import io
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import IO, TYPE_CHECKING, Any

from pipeline.input.header import MAX_PIXELS, ImageError, read_bytes
from pipeline.input.page import Page

if TYPE_CHECKING:
    import numpy as np

PDFIUM_LOCK = threading.RLock()
"""PDFium is not thread-safe, even across documents."""

_POINTS_PER_INCH = 72
_MAX_SIGNATURE_OFFSET = 1024
_MAX_FORM_DEPTH = 15
_PAGES_PER_OPEN = 16  # PDFium keeps every stream that it has parsed until the document is closed.


@dataclass(frozen=True)
class RenderConfig:
    default_dpi: float = 200
    min_scan_coverage: float = 0.5
    """The fraction of a page's area that images must cover for the page to be a scan."""
    min_layer_coverage: float = 0.02
    """A smaller image, such as a logo or a signature, does not set a scan's resolution."""
    min_scan_dpi: float = 50
    """An image of lower resolution is a stretched background."""


def is_pdf(file: IO[bytes]) -> bool:
    """Return whether `file` has a PDF header. Text may precede it, but not binary data such as an image's header."""
    prefix, signature, _ = read_bytes(file, 0, _MAX_SIGNATURE_OFFSET).partition(b"%PDF-")
    return bool(signature) and b"\0" not in prefix


class PdfDocument:
    def __init__(self, file: IO[bytes], config: RenderConfig | None = None) -> None:
        self._file = file
        self._config = config or RenderConfig()
        self._document: Any = None
        self._use_count = 0
        self._object_tree: Any = None

    def list_pages(self) -> list[Page]:
        with self._use_document() as document:
            page_count = len(document)
        return [self._describe_page(index) for index in range(page_count)]

    def render_page(self, index: int) -> "np.ndarray":
        """Return uint8 RGB (height, width, 3): the page as a viewer displays it, with annotations and form fields."""
        import numpy as np
        from pypdfium2 import raw

        self._use_count += 1
        if self._use_count % _PAGES_PER_OPEN == 0:
            self.close()
        with self._use_document() as document, closing(document[index]) as page:
            width, height = _compute_render_size(page, self._config)
            pixels = np.full((height, width, 3), 255, np.uint8)
            bitmap = raw.FPDFBitmap_CreateEx(width, height, raw.FPDFBitmap_BGR, pixels.ctypes.data, 3 * width)
            arguments = (bitmap, page, 0, 0, width, height, 0, raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER)
            try:
                raw.FPDF_RenderPageBitmap(*arguments)
                if document.formenv:
                    raw.FPDF_FFLDraw(document.formenv, *arguments)
            finally:
                raw.FPDFBitmap_Destroy(bitmap)
            if pixels.min() == pixels.max():  # PDFium skips an image that it cannot decode, and reports no error.
                for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
                    image.get_bitmap()
            return pixels

    def extract_pages(self, pages: Sequence[Page]) -> tuple[bytes, list[Page]]:
        """Return a PDF that holds only `pages` and the resources that they use, and their locations in it."""
        import pikepdf

        if self._object_tree is None:
            self._object_tree = pikepdf.open(self._file)  # type: ignore[arg-type]
            self._page_objects = list(self._object_tree.pages)
        with self._use_document() as document:
            if len(document) != len(self._page_objects):
                raise ImageError("damaged PDF (its page count is ambiguous)")
        source = self._object_tree
        with pikepdf.new() as target:
            copies = []
            for page in pages:
                if page.location is not None:
                    self._page_objects[page.location].remove_unreferenced_resources()
                    target.pages.append(pikepdf.Page(target.copy_foreign(self._page_objects[page.location].obj)))
                    page = replace(page, location=len(target.pages) - 1)
                copies.append(page)
            for key in ("/OCProperties", "/AcroForm"):  # Layer visibility and form defaults affect rendering.
                if isinstance(settings := source.Root.get(key), pikepdf.Dictionary):
                    settings = pikepdf.Dictionary({k: v for k, v in settings.items() if k not in ("/Fields", "/XFA")})
                    target.Root[key] = target.copy_foreign(source.make_indirect(settings))
            if "/AcroForm" in target.Root:
                annotations = (
                    item for copy in target.pages for item in copy.obj.get("/Annots", pikepdf.Array()).as_list()
                )
                target.Root.AcroForm.Fields = [
                    item
                    for item in annotations
                    if isinstance(item, pikepdf.Dictionary) and item.get("/Subtype") == "/Widget"
                ]
            output = io.BytesIO()
            target.save(output, compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none)
        return output.getvalue(), copies

    def close(self) -> None:
        with PDFIUM_LOCK:
            for document in (self._document, self._object_tree):
                if document is not None:
                    document.close()
            self._document = None
            self._object_tree = None

    def _describe_page(self, index: int) -> Page:
        try:
            with self._use_document() as document:
                width, height = document.get_page_size(index)
        except ImageError as error:
            return Page(index + 1, error=error.reason)
        pixel_count = width * height * (self._config.default_dpi / _POINTS_PER_INCH) ** 2
        return Page(index + 1, round(min(pixel_count, MAX_PIXELS)), index)

    @contextmanager
    def _use_document(self) -> Iterator[Any]:
        import pypdfium2

        with PDFIUM_LOCK:
            try:
                if self._document is None:
                    self._document = pypdfium2.PdfDocument(self._file)
                    self._document.init_forms()
                yield self._document
            except pypdfium2.PdfiumError as error:
                if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
                    raise ImageError("the PDF is encrypted; save a copy without its password") from error
                raise ImageError(f"damaged PDF ({str(error).rstrip('.')})") from error


def _compute_render_size(page: Any, config: RenderConfig) -> tuple[int, int]:
    """Return the width and height in pixels: at the resolution of the page's scan, else the default one."""
    from pypdfium2 import raw

    width, height = page.get_size()
    page_area = width * height
    image_area = 0.0
    scan_scale = 0.0
    has_visible_text = False
    for item, matrix in _iterate_objects(page):
        if item.type == raw.FPDF_PAGEOBJ_TEXT:
            has_visible_text |= raw.FPDFTextObj_GetTextRenderMode(item) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
        elif item.type == raw.FPDF_PAGEOBJ_IMAGE:
            a, b, c, d, _, _ = item.get_matrix().multiply(matrix).get()
            area = abs(a * d - b * c)
            image_area += area
            if area >= config.min_layer_coverage * page_area:
                pixel_width, pixel_height = item.get_px_size()
                scan_scale = max(scan_scale, pixel_width / math.hypot(a, b), pixel_height / math.hypot(c, d))

    scale = config.default_dpi / _POINTS_PER_INCH
    if image_area >= config.min_scan_coverage * page_area and scan_scale * _POINTS_PER_INCH >= config.min_scan_dpi:
        scale = max(scale, scan_scale) if has_visible_text else scan_scale
    size = max(1, round(width * scale)), max(1, round(height * scale))
    if math.prod(size) <= MAX_PIXELS:
        return size
    scale = math.sqrt(MAX_PIXELS / page_area)
    return min(MAX_PIXELS, max(1, int(width * scale))), min(MAX_PIXELS, max(1, int(height * scale)))


def _iterate_objects(page: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each page object, with the matrix from its enclosing form XObject's space to the page's."""
    import pypdfium2

    matrices = {0: pypdfium2.PdfMatrix()}
    for item in page.get_objects(max_depth=_MAX_FORM_DEPTH):
        if item.type == pypdfium2.raw.FPDF_PAGEOBJ_FORM:
            matrices[item.level + 1] = item.get_matrix().multiply(matrices[item.level])
        yield item, matrices[item.level]
