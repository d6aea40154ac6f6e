"""Reads the tags of a page's text from a PDF's structure tree."""

import ctypes
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ocrmill.ocr.text.pdf_layer.glyphs import address_of, flattened_objects
from ocrmill.ocr.text.tags import HEADING_ROLES, Element, Tag, TaggedCell, TaggedTable, TypedFormula

_NOTES = {"Note", "FENote"}
_WHOLE = {*HEADING_ROLES, *_NOTES, "Caption", "TOCI", "Code", "Formula"}  # The paragraphs within these are one.
_INLINE = {"Code", "Formula"}
_BLOCKS = {*_WHOLE, "P", "LI"}
_TYPED_FORMULA = "StarMath:"  # Our macro for LibreOffice puts this before a formula in its description.
_NO_PART_OF_A_FORMULA = re.compile('[\u2061-\u2064]|"\\s*"')  # These are invisible operators and quoted spaces.
_MAX_DEPTH, _MAX_COLUMNS = 60, 1000
# For each page, PDFium lists a node's children on all pages. So a longer list than the first is not searched for text
# of its own, and one longer than the second is passed over.
_MAX_PIECES, _MAX_CHILDREN = 3000, 100_000
_GET_OWN_TYPE = getattr(raw, "FPDF_StructElement_GetRawType", raw.FPDF_StructElement_GetType)  # Older ones lack it.


class _Within(NamedTuple):
    """Tells what lies around a node of the tree."""

    role: str = ""
    element: Element | None = None
    cell: TaggedCell | None = None
    depth: int = 0
    formula: TypedFormula | None = None


def tags_on(page: pdfium.PdfPage) -> dict[int, Tag]:
    """Gives the tag of each text object that has one, by its address."""
    if not raw.FPDFCatalog_IsTagged(page.pdf) or not (tree := raw.FPDF_StructTree_GetForPage(page)):
        return {}
    is_exact = page.pdf.get_metadata_value("Producer").startswith("LibreOffice")
    walk = _Walk(is_exact, is_exact and page.pdf.get_metadata_value("Creator") in ("Impress", "Draw"))
    try:
        for index in range(raw.FPDF_StructTree_CountChildren(tree)):
            if node := raw.FPDF_StructTree_GetChildAtIndex(tree, index):
                walk.visit(node, _Within())
    finally:
        raw.FPDF_StructTree_Close(tree)
    tags = walk.tags
    return {address: tags[number] for address, number in _content_ids(page).items() if number in tags}


class _Walk:
    """Collects the tags by their marked-content IDs."""

    def __init__(self, is_exact: bool, is_a_slide: bool) -> None:
        self._is_exact, self._is_a_slide = is_exact, is_a_slide
        self._found: list[tuple[int, Tag]] = []
        self._begun: set[Element] = set()  # These list items have had their first paragraph.

    @property
    def tags(self) -> dict[int, Tag]:
        """Leaves out an ID that two elements claim, as one of the page and one of a form XObject may."""
        claims = Counter(number for number, _ in {(number, tag.element) for number, tag in self._found})
        return {number: tag for number, tag in self._found if claims[number] == 1}

    def visit(self, node: Any, within: _Within) -> None:
        role = _role_of(node)
        if within.depth > _MAX_DEPTH:
            return
        is_nested = role == "Table" and not self._is_exact
        if within.cell and (is_nested or (role in HEADING_ROLES and not within.cell.is_header)):
            within.cell.table.is_for_layout = True
        within = self._entered(role, within)
        if role == "Formula" and (alternative := text_of(raw.FPDF_StructElement_GetAltText, node)):
            typed = _NO_PART_OF_A_FORMULA.sub(" ", alternative.partition(_TYPED_FORMULA)[2])
            within = within._replace(formula=TypedFormula(" ".join(typed.split())) if typed.strip() else None)
        if role == "Table":
            self._visit_table(node, within._replace(role="", element=None, cell=None))
            return
        may_hold_text = raw.FPDF_StructElement_CountChildren(node) <= _MAX_PIECES
        for index, child in enumerate(_children(node)):
            if child:
                self.visit(child, within)
            elif may_hold_text and (number := raw.FPDF_StructElement_GetChildMarkedContentID(node, index)) >= 0:
                own = within.role, within.element, within.cell, within.formula
                self._found.append((number, Tag(len(self._found), *own, self._is_exact, self._is_a_slide)))

    def _entered(self, role: str, within: _Within) -> _Within:
        """Tells whether a node begins a new paragraph, or is a part of the one around it."""
        within, around = within._replace(depth=within.depth + 1), within.element
        if role in _NOTES:  # It is tagged where its mark stands, which may be in a cell.
            return _Within(role, Element(role), None, within.depth)
        if role not in _BLOCKS or (around and around.role in _WHOLE and role not in ("TOCI", "Caption")):
            return within
        if around and role in _INLINE and around not in self._begun:
            return within._replace(role=role)
        if around and around.role == "LI" and role != "LI" and around not in self._begun:
            self._begun.add(around)
            around.role = role if role in HEADING_ROLES else "LI"  # A numbered heading is often tagged as an item.
            return within._replace(role=around.role)
        return within._replace(role=role, element=Element(role))

    def _visit_table(self, node: Any, within: _Within) -> None:
        """Counts each cell's column, as in HTML. A cell that is empty or on another page comes as no node."""
        table, free_from = TaggedTable(is_exact=self._is_exact), Counter[int]()
        for row, child in enumerate(_rows(node)):
            if child and _role_of(child) != "TR":
                self.visit(child, within)
                continue
            column = 0
            for part in _children(child) if child else ():
                while free_from[column] > row:
                    column += 1
                rows, columns = (_span(part, b"RowSpan"), _span(part, b"ColSpan")) if part else (1, 1)
                if column + columns > _MAX_COLUMNS:
                    table.is_for_layout = True
                    break
                if part:
                    table.cells.append(TaggedCell(table, row, column, rows, columns, _role_of(part) == "TH"))
                    self.visit(part, within._replace(cell=table.cells[-1]))
                for spanned in range(column, column + columns):
                    free_from[spanned] = row + rows
                column += columns


def _children(node: Any) -> Iterator[Any]:
    count = raw.FPDF_StructElement_CountChildren(node)
    return (raw.FPDF_StructElement_GetChildAtIndex(node, i) for i in range(count if count <= _MAX_CHILDREN else 0))


def _rows(table: Any) -> Iterator[Any]:
    for child in _children(table):
        yield from _children(child) if child and _role_of(child) in ("THead", "TBody", "TFoot") else [child]


def _role_of(node: Any) -> str:
    """PDFium applies the RoleMap, by which writers make a plain P of the newer types, such as Title."""
    own = text_of(_GET_OWN_TYPE, node)
    return own if own in ("Title", "FENote", "Caption") else text_of(raw.FPDF_StructElement_GetType, node)


def _span(cell: Any, name: bytes) -> int:
    for index in range(raw.FPDF_StructElement_GetAttributeCount(cell)):
        attributes, number = raw.FPDF_StructElement_GetAttributeAtIndex(cell, index), ctypes.c_float()
        value = attributes and raw.FPDF_StructElement_Attr_GetValue(attributes, name)
        if value and raw.FPDF_StructElement_Attr_GetNumberValue(value, number):
            return int(min(max(1, number.value), _MAX_CHILDREN))
    return 1


def _content_ids(page: pdfium.PdfPage) -> dict[int, int]:
    """Gives each text object's marked-content ID, by its address.

    A form XObject that is marked as a whole lends its ID to all its text. Any other counts its IDs by itself, so they
    hold only where nothing else on the page has the same.
    """
    own: dict[int, int] = {}
    forms: list[dict[int, int]] = []
    for index in range(raw.FPDFPage_CountObjects(page)):
        drawn = raw.FPDFPage_GetObject(page, index)
        texts = [text for kind, text in flattened_objects([drawn]) if kind == raw.FPDF_PAGEOBJ_TEXT]
        if (number := raw.FPDFPageObj_GetMarkedContentID(drawn)) >= 0:
            own |= dict.fromkeys(map(address_of, texts), number)
        elif texts:
            forms.append({address_of(text): raw.FPDFPageObj_GetMarkedContentID(text) for text in texts})
    uses = Counter(number for ids in (own, *forms) for number in set(ids.values()))
    return own | {address: number for ids in forms for address, number in ids.items() if uses[number] == 1}


def text_of(getter: Callable[..., int], handle: Any) -> str:
    buffer = (ctypes.c_ushort * (getter(handle, None, 0) // 2 + 1))()
    getter(handle, buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
