"""The font of the invisible text.

blank.ttf has 1,000 units to the em. Its glyph n, from 1 to 80, is 25 n units wide and spans -200 to 800 vertically,
with an outline that encloses no area. A character code selects a glyph for its width, and a ToUnicode map gives its
meaning, so one small font serves all scripts.
"""

from pathlib import Path

import pikepdf
from pikepdf import Dictionary, Name

UNITS_PER_EM = 1000
ASCENT = 800
_WIDTH_STEP = 25
_MAX_GLYPH_ID = 80
_MAX_CODE = 0xFFFF
_SYMBOLIC_FLAG = 4
_MAX_CMAP_ENTRIES = 100  # in one bfchar section
_CMAP = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <FFFF> endcodespacerange
{}endcmap CMapName currentdict /CMap defineresource pop end end
"""


def embed_font_file(document: pikepdf.Pdf) -> pikepdf.Object:
    """Return the font descriptor that the pages of `document` share."""
    data = Path(__file__).with_name("blank.ttf").read_bytes()
    descriptor = Dictionary(
        Type=Name.FontDescriptor,
        FontName=Name.Blank,
        Flags=_SYMBOLIC_FLAG,
        FontBBox=[0, ASCENT - UNITS_PER_EM, _MAX_GLYPH_ID * _WIDTH_STEP, ASCENT],
        ItalicAngle=0,
        Ascent=ASCENT,
        Descent=ASCENT - UNITS_PER_EM,
        CapHeight=ASCENT,
        StemV=0,
        FontFile2=document.make_stream(data, Length1=len(data)),
    )
    return document.make_indirect(descriptor)


class Encoding:
    """Assigns a two-byte code to each pair of a character and a glyph that one page uses."""

    def __init__(self) -> None:
        self._codes: dict[tuple[str, int], int] = {}

    def encode(self, character: str, width: float) -> tuple[int, int]:
        """Return the code of `character` at about `width`, and its exact width. Widths are in font units."""
        glyph_id = min(max(round(width / _WIDTH_STEP), 1), _MAX_GLYPH_ID)
        code = self._codes.setdefault((character, glyph_id), len(self._codes) + 1)
        if code > _MAX_CODE:
            raise ValueError(f"the page needs more than {_MAX_CODE} character codes")
        return code, glyph_id * _WIDTH_STEP

    def create_font(self, document: pikepdf.Pdf, descriptor: pikepdf.Object) -> pikepdf.Object:
        entries = [f"<{code:04X}> <{text.encode('utf-16-be').hex()}>\n" for (text, _), code in self._codes.items()]
        chunks = (entries[start : start + _MAX_CMAP_ENTRIES] for start in range(0, len(entries), _MAX_CMAP_ENTRIES))
        sections = "".join(f"{len(chunk)} beginbfchar\n{''.join(chunk)}endbfchar\n" for chunk in chunks)
        glyph_ids = [glyph_id for _, glyph_id in self._codes]
        glyphs = Dictionary(
            Type=Name.Font,
            Subtype=Name.CIDFontType2,
            BaseFont=Name.Blank,
            CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
            FontDescriptor=descriptor,
            W=[1, [glyph_id * _WIDTH_STEP for glyph_id in glyph_ids]],
            CIDToGIDMap=document.make_stream(b"".join(glyph_id.to_bytes(2) for glyph_id in (0, *glyph_ids))),
        )
        font = Dictionary(
            Type=Name.Font,
            Subtype=Name.Type0,
            BaseFont=Name.Blank,
            Encoding=Name("/Identity-H"),
            DescendantFonts=[document.make_indirect(glyphs)],
            ToUnicode=document.make_stream(_CMAP.format(sections).encode()),
        )
        return document.make_indirect(font)
