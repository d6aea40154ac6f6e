"""Markdown. What was read stays text: only our own headings, tables, lists and math are markup."""

import html
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator

from ocrmill.ocr import BULLET, LIST_MARKER, ORNAMENT, SIGNED_AMOUNT, Block
from ocrmill.ocr.formats.markdown_escaping import escaped, escaped_around, escaped_paragraph
from ocrmill.ocr.formats.markdown_tables import html_rows, html_table, needs_html, pipe_rows, pipe_table
from ocrmill.ocr.structure.continuations import repeated_rows
from ocrmill.ocr.structure.flow import Item, Note, PageStart, Part, Passage, flow
from ocrmill.ocr.structure.hyphens import Spelling

_NUMBER = re.compile(r"\d{1,3}[.)]\s+")
_ITEM_BREAK = re.compile(rf"\n(?={LIST_MARKER.pattern}|\(?\w{{1,5}}[.)]\s|\[\w+\]|\+ )")
_BREAK = "\ufdd0"  # No text holds this noncharacter. It keeps the place of a page's start while lines are joined.
_TABLE_END = "\n</table>"
_MAX_HEADING_LEVEL = 6
_LIST_INDENT = "    "  # This is within an item of any marker up to "99.", and never far enough to be code.


class MarkdownWriter:
    """Writes a document's flow, item by item. `render` may give a block's Markdown itself."""

    def __init__(
        self, spelling: Spelling, page_markers: bool = False, render: Callable[[Part], str | None] | None = None
    ) -> None:
        self._spelling, self._page_markers, self._render = spelling, page_markers, render or (lambda part: None)
        self._levels: list[int] = []  # These are the levels of the items that are open.

    def parts(self, items: Iterable[Item]) -> Iterator[str]:
        """Yields the Markdown. An HTML table is closed only when no more of its rows follow."""
        separator, ending = "", ""
        for item in items:
            if isinstance(item, Passage) and item.first:
                yield "".join(f"\n{row}" for row in self._further_rows(item, item.first))
            elif text := self.text_of(item):
                is_open = isinstance(item, Passage) and bool(item.block.cells) and text.endswith(_TABLE_END)
                yield ending + separator + (text.removesuffix(_TABLE_END) if is_open else text)
                separator, ending = "\n\n", _TABLE_END * is_open
        yield ending + "\n" * bool(separator)

    def text_of(self, item: Item) -> str:
        if isinstance(item, PageStart):
            return self._within_list(self._marker(item.page))
        if isinstance(item, Note):
            return self._within_list(note_text(item))
        block, is_item = item.block, item.block.label == "list_item"
        self._levels = _opened(self._levels, block.level or 1) if is_item and block.text[2:] else []
        text = self._render(item.parts[0]) or block_markdown(self._joined(item), self._spelling)
        for page in sorted(item.page_starts) if self._page_markers else ():
            text = text.replace(_BREAK, self._marker(page), 1)
        return textwrap.indent(text, _LIST_INDENT * (len(self._levels) - 1))

    def _within_list(self, text: str) -> str:
        """Indents what comes between two items, which would otherwise end their list."""
        return text and _LIST_INDENT * len(self._levels) + text

    def _marker(self, page: int) -> str:
        return f"<!-- page {page} -->" if self._page_markers else ""

    def _joined(self, passage: Passage) -> Block:
        if len(passage.parts) == 1:
            return passage.block
        text, last_page = passage.block.text, passage.parts[0].page
        for page, block in passage.parts[1:]:
            more = block.text
            if self._page_markers and page != last_page and page in passage.page_starts:
                is_broken = text.endswith("-")  # The marker waits for the end of a word that the page cuts.
                more = re.sub(r"^\S+", rf"\g<0> {_BREAK}", more) if is_broken else f"{_BREAK} {more}"
            text, last_page = text + ("\n" if passage.block.lines else " ") + more, page
        formulas = [formula for _, block in passage.parts for formula in block.formulas]
        struck = [words for _, block in passage.parts for words in block.struck]
        return passage.block.model_copy(update={"text": text, "formulas": formulas, "struck": struck})

    def _further_rows(self, sequel: Passage, first: Block) -> list[str]:
        skipped, is_html = repeated_rows(sequel.block), needs_html(first)
        rows = list(html_rows(sequel.block, skipped, 0)) if is_html else pipe_rows(sequel.block, skipped)
        for page in sequel.page_starts if self._page_markers and rows else ():
            rows[0] = f"{self._marker(page)}{rows[0]}" if is_html else f"| {self._marker(page)} {rows[0][2:]}"
        return rows


def page_markdown(
    blocks: list[Block], render: Callable[[Block], str | None] = lambda block: None, spelling: Spelling | None = None
) -> str:
    """Writes one page by itself."""
    writer = MarkdownWriter(spelling or Spelling(), render=lambda part: render(part.block))
    return "".join(writer.parts(flow(Part(0, block) for block in blocks))).removesuffix("\n")


def note_text(note: Note) -> str:
    """Writes a page's error as a quotation, and a doubt as a comment.

    A stored result may hold any message. A line break would end a quotation, and only `>` can end a comment.
    """
    words = _on_one_line(note.notice.cause)
    if note.status != "low_confidence":
        return f"> Page {note.page} {note.status}: {escaped(words)}"
    place = f" at {list(note.notice.bbox)}" if note.notice.bbox else ""
    return f"<!-- low_confidence on page {note.page}{place}: {html.escape(words, quote=False)} -->"


def part_marker(name: str) -> str:
    return f"<!-- part: {html.escape(_on_one_line(name), quote=False)} -->"


def _on_one_line(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def block_markdown(block: Block, spelling: Spelling) -> str:
    marked = [*block.formulas, *block.struck]
    if block.cells:
        return html_table(block) if needs_html(block) else pipe_table(block)
    if "\r" in block.text:  # Markdown ends a line there too, and a stored result may hold one.
        block = block.model_copy(update={"text": "\n".join(block.text.splitlines())})
    if block.label == "code":
        return fenced(block.text)
    if block.label == "list_item":
        items = re.split(rf"\n(?={BULLET.pattern}|{_NUMBER.pattern})" if block.lines else _ITEM_BREAK, block.text)
        return "\n".join(
            indent + _list_item(spelling.unwrapped(item), marked) for indent, item in _indented(items, block)
        )
    if block.label in ("title", "heading"):
        text = escaped_around(heading_text(block, spelling), marked).replace("#", "\\#")
        level = block.level or (1 if block.label == "title" else 2)
        return f"{'#' * min(level, _MAX_HEADING_LEVEL)} {text}"
    # An engine that gives no lines breaks the text only where the break matters.
    # A formula's lines are its rows, and a dash at the end of one is a minus.
    lines = [spelling.unwrapped(block.text)] if block.lines and not block.is_plain_formula else block.text.split("\n")
    return "  \n".join(escaped_paragraph(line, marked) for line in lines)


def heading_text(block: Block, spelling: Spelling) -> str:
    return ORNAMENT.sub("", spelling.unwrapped(block.text))


def fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}\n{code}\n{fence}"


def _opened(levels: list[int], level: int) -> list[int]:
    """Gives the levels that are open after an item of this level.

    Markdown can skip no level, so an item's depth is the number of shallower ones that are open.
    """
    return [*(other for other in levels if other < level), level]


def _indented(items: list[str], block: Block) -> Iterator[tuple[str, str]]:
    levels: list[int] = []
    line = 0
    for item in items:
        levels = _opened(levels, block.line_levels[line] if line < len(block.line_levels) else 1)
        yield _LIST_INDENT * (len(levels) - 1), item
        line += item.count("\n") + 1


def _list_item(text: str, marked: list[str]) -> str:
    if number := _NUMBER.match(text):
        return number[0] + escaped_paragraph(text[number.end() :], marked)
    bullet = None if SIGNED_AMOUNT.match(text) else BULLET.match(text)
    return "- " + escaped_paragraph(text[bullet.end() :] if bullet else text, marked)
