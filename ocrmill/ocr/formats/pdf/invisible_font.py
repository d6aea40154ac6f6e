"""A PDF font with one empty glyph that stands for every character, so that any script can be searched."""

import io
from functools import cache

import pikepdf
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from pikepdf import Dictionary, Name

GLYPH_WIDTH, DESCENT = 0.5, 0.2  # These are shares of the font's size.

_NAME = "OcrmillInvisible"
_WIDTH, _BELOW, _ABOVE = round(GLYPH_WIDTH * 1000), round(DESCENT * 1000), round((1 - DESCENT) * 1000)
_CMAP = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <FFFF> endcodespacerange
{}
endcmap CMapName currentdict /CMap defineresource pop end end"""


class InvisibleFont:
    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self._pdf = pdf
        self._codes: dict[str, int] = {}
        self.object = pdf.make_indirect(
            Dictionary(Type=Name.Font, Subtype=Name.Type0, BaseFont=Name(f"/{_NAME}"), Encoding=Name("/Identity-H"))
        )

    def encode(self, text: str) -> str:
        return "<" + "".join(f"{self._codes.setdefault(char, len(self._codes) + 1):04X}" for char in text) + ">"

    def finish(self) -> None:
        """Writes the font, once all the text is encoded."""
        pairs = [f"<{code:04X}> <{char.encode('utf-16-be', 'replace').hex()}>" for char, code in self._codes.items()]
        groups = (pairs[start : start + 100] for start in range(0, len(pairs), 100))  # A CMap allows 100 in a group.
        ranges = "\n".join(f"{len(group)} beginbfchar\n{chr(10).join(group)}\nendbfchar" for group in groups)
        descriptor = Dictionary(
            Type=Name.FontDescriptor,
            FontName=self.object.BaseFont,
            Flags=5,
            ItalicAngle=0,
            StemV=80,
            FontBBox=[0, -_BELOW, _WIDTH, _ABOVE],
            Ascent=_ABOVE,
            Descent=-_BELOW,
            CapHeight=_ABOVE,
            FontFile2=self._pdf.make_stream(_font_file(), Length1=len(_font_file())),
        )
        glyphs = Dictionary(
            Type=Name.Font,
            Subtype=Name.CIDFontType2,
            BaseFont=self.object.BaseFont,
            DW=_WIDTH,
            CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
            FontDescriptor=self._pdf.make_indirect(descriptor),
            CIDToGIDMap=self._pdf.make_stream(b"\0\1" * (len(self._codes) + 1)),
        )
        self.object.DescendantFonts = [self._pdf.make_indirect(glyphs)]
        self.object.ToUnicode = self._pdf.make_stream(_CMAP.format(ranges).encode())


@cache
def _font_file() -> bytes:
    pen = TTGlyphPen(None)  # A contour without area paints nothing, yet gives viewers a box to select.
    pen.moveTo((0, -_BELOW))
    pen.lineTo((_WIDTH, _ABOVE))
    pen.closePath()
    glyphs = dict.fromkeys((".notdef", "blank"), pen.glyph())
    builder = FontBuilder(1000, isTTF=True)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (_WIDTH, 0)))
    builder.setupHorizontalHeader(ascent=_ABOVE, descent=-_BELOW)
    builder.setupNameTable({"familyName": _NAME, "styleName": "Regular"})
    builder.setupPost()
    builder.save(out := io.BytesIO())
    return out.getvalue()
