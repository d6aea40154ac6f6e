"""Tagged PDFs, written from a tree of their elements."""

from itertools import count
from typing import NamedTuple

import pikepdf
from pikepdf import Array, Dictionary, Name

from tests.support.documents import add_page, pdf_bytes, show_text


class Text(NamedTuple):
    text: str
    x: float
    y: float
    size: float = 11
    page: int = 0


class Node:
    def __init__(self, role, *children, **attributes):
        self.role, self.children, self.attributes = role, children, attributes


def tagged_pdf(*nodes, untagged=(), role_map=None, is_tagged=True, change=lambda pdf: None):
    pdf, pages, numbers = pikepdf.new(), [], []
    root = pdf.make_indirect(Dictionary(Type=Name.StructTreeRoot, RoleMap=Dictionary(role_map or {})))

    def page_of(text):
        while len(pages) <= text.page:
            pages.append((add_page(pdf, ""), [], []))
            numbers.append(count())
        return pages[text.page]

    def element(node, parent):
        own = pdf.make_indirect(Dictionary(Type=Name.StructElem, S=Name(f"/{node.role}"), P=parent))
        own.A = Dictionary(O=Name.Table, **node.attributes)
        own.K = Array(
            [element(child, own) if isinstance(child, Node) else marked(child, own) for child in node.children]
        )
        return own

    def marked(text, parent):
        page, content, parents = page_of(text)
        number = next(numbers[text.page])
        content.append(f"/Span <</MCID {number}>> BDC {show_text(*text[:4])} EMC\n")
        parents.append(parent)
        return Dictionary(Type=Name.MCR, Pg=page.obj, MCID=number)

    root.K = element(Node("Document", *nodes), root)
    for text in untagged:
        page_of(text)[1].append(show_text(*text[:4]))
    for index, (page, content, _) in enumerate(pages):
        page.Contents, page.StructParents = pdf.make_stream("".join(content).encode("cp1252")), index
    root.ParentTree = Dictionary(Nums=Array([each for i, page in enumerate(pages) for each in (i, Array(page[2]))]))
    if is_tagged:
        pdf.Root.StructTreeRoot, pdf.Root.MarkInfo = root, Dictionary(Marked=True)
    change(pdf)
    return pdf_bytes(pdf)


def row(texts, y, columns=(72, 200, 330), role="TD", page=0):
    """An empty text is an empty cell, and None a cell that is not tagged at all."""
    cells = [(text, x) for text, x in zip(texts, columns, strict=False) if text is not None]
    return Node("TR", *(Node(role, *[Text(text, x, y, page=page)] * bool(text)) for text, x in cells))
