"""Seeded page layouts with their text in reading order, for `benchmarks.pages`."""

import itertools
import random
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

A4_SIZE = (2480, 3508)  # at 300 dpi
PIXELS_PER_POINT = 300 / 72

_NAMES = "Maria Kowalski,James Okafor,Li Wei,Ana Souza,Tom Becker,Priya Nair,Omar Haddad,Eva Lind,Sam Reed"
_ITEMS = (
    "Bolts,Washers,Hinges,Copper pipe,Wall plugs,Masking tape,Tomato soup,Garlic bread,Grilled salmon,Apple pie,"
    "Espresso,Whole milk,Brown rice,Olive oil,Printer paper,Desk lamp,Roast chicken with lemon,Mixed green salad,"
    "Cable ties,Orange juice,Delivery,Labour,Spring rolls,Mushroom and leek risotto,Sparkling water,Batteries"
)
_LABELS = (
    "Name,Date of birth,Policy number,Phone,Email,Address,City,Account,Reference,Amount due,Status,Department,"
    "Start date,Emergency contact,Place of issue,Notes,Serial number,Approved by"
)


@dataclass(frozen=True)
class Cell:
    """A line of text whose baseline starts at (x, y). Cells that are read across share `row`."""

    text: str
    font: ImageFont.FreeTypeFont
    x: float
    y: float
    row: int
    space_width: float

    def locate_words(self) -> list[tuple[str, float]]:
        """Return each word with its x."""
        words = self.text.split()
        advances = (measure_text(word, self.font) + self.space_width for word in words[:-1])
        return list(zip(words, itertools.accumulate(advances, initial=self.x), strict=True))


@lru_cache(maxsize=64)
def load_font(path: Path | None, size: int) -> ImageFont.FreeTypeFont:
    """Load a font file, or Pillow's built-in font if `path` is None."""
    font = ImageFont.truetype(path, size) if path else ImageFont.load_default(size)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font


@lru_cache(maxsize=2**16)
def measure_text(text: str, font: ImageFont.FreeTypeFont) -> float:
    return font.getlength(text)


class Page:
    """A page under construction. Each `add_` method appends cells in reading order."""

    def __init__(self, rng: random.Random, font_path: Path | None, corpus: Sequence[str]) -> None:
        self.rng = rng
        self.size = (0, 0)
        self.cells: list[Cell] = []
        self.rules: list[tuple[float, float, float, float]] = []
        self.panels: list[tuple[float, float, float, float]] = []
        self.is_dark = False
        self._font_path = font_path
        self._corpus = corpus
        self._word_index = rng.randrange(len(corpus))

    @property
    def text(self) -> str:
        """The ground truth: a line for each row, with tabs between its cells."""
        rows = itertools.groupby(self.cells, lambda cell: cell.row)
        return "\n".join("\t".join(cell.text for cell in cells) for _, cells in rows)

    def render(self) -> Image.Image:
        foreground, background = (225, 30) if self.is_dark else (15, 252)
        image = Image.new("L", self.size, 120 if self.panels else background)
        draw = ImageDraw.Draw(image)
        for panel in self.panels:
            draw.rectangle(panel, background)
        for rule in self.rules:
            draw.line(rule, 140)
        for cell in self.cells:
            for word, x in cell.locate_words():
                draw.text((round(x), round(cell.y)), word, foreground, cell.font, "ls")
        return image

    def get_font(self, size: float) -> ImageFont.FreeTypeFont:
        return load_font(self._font_path, round(size))

    def take_words(self, count: int) -> str:
        """Return the next `count` words of the corpus."""
        indices = range(self._word_index, self._word_index + count)
        self._word_index += count
        return " ".join(self._corpus[index % len(self._corpus)] for index in indices)

    def take_line(self, font: ImageFont.FreeTypeFont, width: float) -> str:
        """Return as many of the next words as fit `width`. A word that is wider by itself is skipped."""
        words: list[str] = []
        remaining = width
        for _ in self._corpus:
            word = self.take_words(1)
            if measure_text(word, font) <= remaining:
                words.append(word)
                remaining -= measure_text(word, font) + measure_text(" ", font)
            elif words:
                self._word_index -= 1
                break
        return " ".join(words)

    def add_row(self, y: float, size: float, *cells: tuple[str, float, float]) -> None:
        """Add cells of (text, x, alignment): the fraction of the text's width that lies to the left of x."""
        font = self.get_font(size)
        row = self.cells[-1].row + 1 if self.cells else 0
        for text, x, alignment in cells:
            if text:
                left = x - alignment * measure_text(text, font)
                self.cells.append(Cell(text, font, left, y, row, measure_text(" ", font)))

    def add_prose(self, box: tuple[float, float, float, float], size: float, column_count: int = 1) -> None:
        """Fill `box` (left, top, right, bottom) with columns of paragraphs in a random style."""
        rng = self.rng
        font = self.get_font(size)
        left, top, right, bottom = box
        gutter = rng.uniform(1.3, 3.5) * size
        width = (right - left + gutter) / column_count - gutter
        pitch = rng.uniform(1.15, 1.6) * size
        is_justified = rng.random() < 0.4
        indent, paragraph_gap = rng.choice([(1.5 * size, 0), (0, pitch / 2), (0, pitch)])
        for column in range(column_count):
            y = top + size
            if column == column_count - 1 and column and rng.random() < 0.4:
                bottom = top + max(rng.uniform(0.3, 1) * (bottom - top), 2 * pitch + size)
            while y <= bottom:
                line_count = rng.randint(3, 12)
                for index in range(line_count):
                    if y > bottom:
                        break
                    offset = 0 if index else indent
                    is_last = index == line_count - 1
                    line_width = (width - offset) * (rng.uniform(0.3, 0.95) if is_last else 1)
                    text = self.take_line(font, line_width)
                    self.add_row(y, size, (text, left + column * (width + gutter) + offset, 0))
                    if is_justified and not is_last and " " in text:
                        self._justify_last_cell(line_width)
                    y += pitch
                y += paragraph_gap

    def _justify_last_cell(self, width: float) -> None:
        cell = self.cells.pop()
        words = cell.text.split()
        space_width = (width - sum(measure_text(word, cell.font) for word in words)) / (len(words) - 1)
        self.cells.append(Cell(cell.text, cell.font, cell.x, cell.y, cell.row, min(space_width, 3 * cell.space_width)))

    def add_table(
        self, left: float, top: float, size: float, rows: Sequence[Sequence[str]], max_width: float | None = None
    ) -> tuple[float, float]:
        """Add `rows` in a random style, without the columns that pass `max_width`. Return the right and bottom."""
        rng = self.rng
        font = self.get_font(size)
        pitch = rng.uniform(1.3, 2.6) * size
        gap = rng.uniform(1.5, 6) * size
        widths = [max(measure_text(text, font) for text in column) for column in zip(*rows, strict=True)]
        edges = list(itertools.accumulate((width + gap for width in widths), initial=left))
        while max_width and len(widths) > 1 and edges[-1] - gap - left > max_width:
            del widths[-1], edges[-1]
        alignments = [0, *(rng.choice([0, 0, 0.5, 1] if text[-1:].isalpha() else [0, 1, 1]) for text in rows[-1][1:])]
        anchors = [(edges[index] + width * alignments[index], alignments[index]) for index, width in enumerate(widths)]
        for index, row in enumerate(rows):
            cells = ((text, *anchor) for text, anchor in zip(row, anchors, strict=False))
            self.add_row(top + (index + 0.5) * pitch + 0.35 * size, size, *cells)
        bottom = top + len(rows) * pitch
        borders = [edge - gap / 2 for edge in edges]
        rule_style = rng.choice(["none", "rows", "grid"])
        if rule_style != "none":
            self.rules += [(borders[0], y, borders[-1], y) for y in (top + pitch * n for n in range(len(rows) + 1))]
        if rule_style == "grid":
            self.rules += [(x, top, x, bottom) for x in borders]
        return borders[-1], bottom

    def sample_value(self, kind: str) -> str:
        rng = self.rng
        samplers: dict[str, Callable[[], str]] = {
            "Item": lambda: rng.choice(_ITEMS.split(",")),
            "Name": lambda: rng.choice(_NAMES.split(",")),
            "Description": lambda: self.take_words(rng.randint(2, 6)),
            "Status": lambda: rng.choice(["Open", "Closed", "In progress", "Paid", "On hold"]),
            "Qty": lambda: str(rng.choice([rng.randint(1, 9), rng.randint(1, 250)])),
            "Price": lambda: f"{rng.lognormvariate(2, 1.3):,.2f}",
            "Total": lambda: f"${rng.lognormvariate(5, 1.5):,.2f}",
            "Change": lambda: f"{rng.gauss(0, 8):+.1f}%",
            "Date": lambda: f"{rng.randint(1990, 2030)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
            "Code": lambda: "".join(rng.choices(string.ascii_uppercase, k=2)) + f"-{rng.randint(100, 99999)}",
        }
        return samplers[kind]()

    def sample_table(self, row_count: int) -> list[list[str]]:
        """Return a header and `row_count` rows, some with an empty cell."""
        rng = self.rng
        kinds = ["Description", "Status", "Qty", "Price", "Total", "Change", "Date", "Code"]
        header = [rng.choice(["Item", "Name", "Date"]), *rng.sample(kinds, rng.randint(1, 5))]
        rows = [[self.sample_value(kind) for kind in header] for _ in range(row_count)]
        for row in rows[:-1]:
            if len(header) > 2 and rng.random() < 0.1:
                row[rng.randrange(1, len(header))] = ""
        return [header, *rows]


def _lay_out_document(page: Page, size: tuple[int, int], font_size: float, column_count: int) -> None:
    """Columns of prose, perhaps below a title and above a footer."""
    page.size = size
    rng = page.rng
    margin = rng.uniform(0.05, 0.11) * min(size)
    top = margin
    right = size[0] - margin
    if rng.random() < 0.7:
        alignment = rng.choice([0, 0.5])
        title = page.take_line(page.get_font(1.8 * font_size), rng.uniform(0.3, 0.9) * (right - margin))
        page.add_row(top + font_size, 1.8 * font_size, (title, margin + alignment * (right - margin), alignment))
        top += rng.uniform(2, 4) * font_size
    page.add_prose((margin, top, right, size[1] - margin - 2 * font_size), font_size, column_count)
    if rng.random() < 0.5:
        page_number = f"Page {rng.randint(1, 300)}"
        footers = [(page_number, size[0] / 2, 0.5)], [(page.take_words(3), margin, 0), (page_number, right, 1)]
        page.add_row(size[1] - margin + font_size, font_size, *rng.choice(footers))


def lay_out_small_print(page: Page) -> None:
    _lay_out_document(page, A4_SIZE, 8 * PIXELS_PER_POINT, 1)


def lay_out_two_columns(page: Page) -> None:
    _lay_out_document(page, A4_SIZE, page.rng.randint(9, 12) * PIXELS_PER_POINT, 2)


def lay_out_screenshot(page: Page) -> None:
    page.is_dark = page.rng.random() < 0.3
    _lay_out_document(page, (1920, 1080), 14, 2)


def lay_out_4k_screenshot(page: Page) -> None:
    page.is_dark = page.rng.random() < 0.3
    _lay_out_document(page, (3840, 2160), page.rng.randint(20, 30), page.rng.randint(1, 3))


def lay_out_scrolling_capture(page: Page) -> None:
    _lay_out_document(page, (page.rng.choice([750, 1080]), 9000), page.rng.randint(24, 36), 1)


def lay_out_newspaper(page: Page) -> None:
    """Articles one above the other, each with a headline across its narrow columns."""
    page.size = (1754, 1240)
    size = page.rng.randint(17, 22)
    article_count = page.rng.randint(1, 3)
    height = 1120 / article_count
    for index in range(article_count):
        top = 60 + index * height
        headline = page.take_line(page.get_font(2.2 * size), page.rng.uniform(700, 1630))
        page.add_row(top + 2 * size, 2.2 * size, (headline, 60, 0))
        page.add_prose((60, top + 3.2 * size, 1694, top + height - size), size, page.rng.randint(3, 6))


def lay_out_report(page: Page) -> None:
    """Prose and tables in turn, either in each of two columns or across the page."""
    page.size = (1654, 2339)
    rng = page.rng
    size = rng.randint(22, 28)
    spans = rng.choice([[(130, 1524)], [(130, 790), (864, 1524)]])
    for left, right in spans:
        top = 130.0
        while top < 1300:
            bottom = top + rng.uniform(6, 16) * size
            page.add_prose((left, top, right, bottom), size, rng.randint(1, 2) if len(spans) == 1 else 1)
            rows = page.sample_table(rng.randint(3, 7))
            top = page.add_table(left, bottom + 1.5 * size, size, rows, right - left)[1] + size


def _lay_out_titled_table(page: Page, title: str, rows: Sequence[Sequence[str]]) -> None:
    size = page.rng.randint(15, 32)
    margin = 4 * size
    page.add_row(2.5 * size, 1.3 * size, (title, margin, 0))
    right, bottom = page.add_table(margin, margin, size, rows)
    page.size = (round(max(right, 20 * size) + margin), round(bottom + margin))


def lay_out_table(page: Page) -> None:
    title = page.rng.choice(["", "Stock report"])
    _lay_out_titled_table(page, title, page.sample_table(page.rng.randint(3, 20)))


def lay_out_form(page: Page) -> None:
    """Labels beside their values, with one or two fields in a row."""
    rng = page.rng
    suffix = rng.choice(["", ":"])
    kinds = ["Name", "Date", "Code", "Total", "Status", "Description"]
    labels = rng.sample(_LABELS.split(","), 2 * rng.randint(2, 7))
    fields = [[label + suffix, page.sample_value(rng.choice(kinds))] for label in labels]
    if rng.random() < 0.3:
        fields = [first + second for first, second in zip(fields[::2], fields[1::2], strict=True)]
    _lay_out_titled_table(page, "Application form", fields)


def lay_out_menu(page: Page) -> None:
    """Sections of dishes with prices at the right margin, perhaps with a description below each."""
    rng = page.rng
    size = rng.randint(20, 36)
    left = 2 * size
    right = left + rng.uniform(24, 36) * size
    alignment = rng.choice([0, 0.5])
    has_descriptions = rng.random() < 0.5
    pitch = rng.uniform(1.4, 2) * size
    y = size
    for section in ["Starters", "Main courses", "Desserts"][: rng.randint(1, 3)]:
        y += round(1.6 * pitch)
        page.add_row(y, 1.4 * size, (section, left + alignment * (right - left), alignment))
        for _ in range(rng.randint(3, 6)):
            y += round(pitch)
            page.add_row(y, size, (page.sample_value("Item"), left, 0), (page.sample_value("Price"), right, 1))
            if has_descriptions:
                y += round(1.15 * size)
                description = page.take_line(page.get_font(0.75 * size), rng.uniform(0.5, 0.8) * (right - left))
                page.add_row(y, 0.75 * size, (description, left, 0))
    page.size = (round(right + left), y + 2 * size)


def lay_out_signs(page: Page) -> None:
    """Signs side by side on a wall, whose lines may be aligned like the rows of a table."""
    rng = page.rng
    size = rng.randint(28, 48)
    alignment = rng.choice([0, 0.5])
    max_offset = rng.choice([0, size])
    left = float(size)
    for _ in range(rng.randint(2, 3)):
        texts = [page.sample_value(rng.choice(["Item", "Name", "Status"])) for _ in range(rng.randint(1, 3))]
        width = max(measure_text(text, page.get_font(size)) for text in texts)
        top = size + rng.uniform(0, max_offset)
        for index, text in enumerate(texts):
            page.add_row(top + (1.4 + 1.3 * index) * size, size, (text, left + size + alignment * width, alignment))
        page.panels.append((left, top, left + width + 2 * size, top + (1 + 1.3 * len(texts)) * size))
        left += width + rng.uniform(2.7, 5) * size
    page.size = (round(left), 8 * size)


LAYOUTS: dict[str, Callable[[Page], None]] = {
    "a4-8pt": lay_out_small_print,
    "a4-two-columns": lay_out_two_columns,
    "screenshot": lay_out_screenshot,
    "screenshot-4k": lay_out_4k_screenshot,
    "scrolling": lay_out_scrolling_capture,
    "newspaper": lay_out_newspaper,
    "report": lay_out_report,
    "table": lay_out_table,
    "form": lay_out_form,
    "menu": lay_out_menu,
    "signs": lay_out_signs,
}


def generate_page(layout: str, seed: int, font_paths: Sequence[Path | None], corpus: Sequence[str]) -> Page:
    """Return the page that `layout` and `seed` determine, in one of `font_paths`, with prose from `corpus`."""
    rng = random.Random(f"{layout} {seed}")
    page = Page(rng, rng.choice(font_paths), corpus)
    LAYOUTS[layout](page)
    return page
