"""Reads how the cells of an .xlsx are shown, a row at a time. The library that reads the values knows no styles."""

from collections.abc import Iterator
from itertools import groupby
from posixpath import join, normpath
from typing import Any, NamedTuple
from zipfile import ZipFile

from lxml import etree
from xlsxwriter.utility import xl_cell_to_rowcol

# A file does not spell these out. The other built-in formats are dates, times, fractions and exponents.
_BUILT_IN = {1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%"}
_BUILT_IN |= dict.fromkeys((5, 6, 42), "$#,##0;($#,##0)") | dict.fromkeys((7, 8, 44), "$#,##0.00;($#,##0.00)")
_BUILT_IN |= dict.fromkeys((37, 38, 41), "#,##0;(#,##0)") | dict.fromkeys((39, 40, 43), "#,##0.00;(#,##0.00)")

Runs = list[tuple[str, bool | None]]  # These are texts, and whether each is struck. None leaves that to the cell.


class Style(NamedTuple):
    number_format: str = "General"
    is_struck: bool = False
    marked_text: str | None = None  # A text of several fonts has ~~ around its struck parts.


PLAIN = Style()


class CellStyles:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        links = list(self._elements("xl/_rels/workbook.xml.rels", "Relationship", keep=True))
        paths = {link.get("Id"): normpath(join("/xl", link.get("Target", ""))).lstrip("/") for link in links}
        by_type = {link.get("Type", "").rpartition("/")[2]: paths[link.get("Id")] for link in links}
        self._sheets = {
            sheet.get("name"): next((paths.get(value) for key, value in sheet.items() if key.endswith("}id")), None)
            for sheet in self._elements("xl/workbook.xml", "sheet")
        }
        root = next(self._elements(by_type.get("styles"), "styleSheet", keep=True), etree.Element("none"))
        codes = {str(key): code for key, code in _BUILT_IN.items()}
        codes |= {each.get("numFmtId"): each.get("formatCode", "") for each in root.iterfind("{*}numFmts/{*}numFmt")}
        struck = {str(index) for index, font in enumerate(root.iterfind("{*}fonts//{*}font")) if _strikes(font)}
        self._styles = {
            str(index): Style(codes.get(each.get("numFmtId"), "General"), each.get("fontId") in struck)
            for index, each in enumerate(root.iterfind("{*}cellXfs/{*}xf"))
        }
        self.strikes_by_rule = any(map(_strikes, root.iterfind("{*}dxfs/{*}dxf/{*}font")))
        strings = enumerate(map(_runs, self._elements(by_type.get("sharedStrings"), "si")))
        self._runs = {str(index): runs for index, runs in strings if runs and (struck or any(on for _, on in runs))}

    def rows(self, name: str, position: int) -> Iterator[tuple[int, dict[int, Style]]]:
        """Yields each row's number, and its styles by column. LibreOffice cuts a long name, so then its place tells."""
        path = self._sheets.get(name) or dict(enumerate(self._sheets.values())).get(position)
        number = -1
        for row in self._elements(path, "row"):
            number, column, styles = int(row.get("r", number + 2)) - 1, -1, {}
            for cell in row.iterfind("{*}c"):
                column = xl_cell_to_rowcol(cell.get("r"))[1] if cell.get("r") else column + 1
                styles[column] = self._style_of(cell)
            yield number, styles

    def _style_of(self, cell: Any) -> Style:
        style, runs = self._styles.get(cell.get("s", "0"), PLAIN), None
        if cell.get("t") == "inlineStr":
            runs = _runs(cell)
        elif cell.get("t") == "s" and self._runs:
            runs = self._runs.get(cell.findtext("{*}v"))
        if not runs:
            return style
        parts = [(text, style.is_struck if is_on is None else is_on) for text, is_on in runs]
        if not any(is_on for _, is_on in parts):
            return style._replace(is_struck=False)
        joined = (("".join(text for text, _ in run), is_on) for is_on, run in groupby(parts, lambda part: part[1]))
        return style._replace(marked_text="".join(struck_out(text) if is_on else text for text, is_on in joined))

    def _elements(self, path: str | None, tag: str, keep: bool = False) -> Iterator[Any]:
        """Yields a file's elements of one tag. Each is freed after its turn, unless it is to be kept."""
        if path not in self._archive.namelist():
            return
        with self._archive.open(path) as file:
            for _, element in etree.iterparse(file, tag=f"{{*}}{tag}", resolve_entities=False, recover=True):
                yield element
                if not keep:
                    element.clear()
                    while element.getprevious() is not None:
                        del element.getparent()[0]


def struck_out(text: str) -> str:
    return text.replace(text.strip(), f"~~{text.strip()}~~") if text.strip() else text


def _runs(text: Any) -> Runs:
    return [
        (run.findtext("{*}t", ""), None if (font := run.find("{*}rPr")) is None else _strikes(font))
        for run in text.iter("{*}r")
    ]


def _strikes(font: Any) -> bool:
    return any(strike.get("val") not in ("0", "false") for strike in font.iterfind("{*}strike"))
