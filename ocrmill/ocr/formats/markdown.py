"""Markdown. What was read stays text: only our own headings, tables, lists and math are markup."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from ocrmill.ocr import BULLET, LIST_MARKER, Block, Box, Notice, Page, cell_grid
from ocrmill.ocr.formats.markdown_escaping import escaped, escaped_paragraph, safe_math, with_math
from ocrmill.ocr.structure.document import Structure
from ocrmill.ocr.structure.paragraphs import (
    compounds_in,
    place_among,
    unwrapped,
    with_broken_paragraphs_joined,
    without_found_lines,
)

_NUMBER = re.compile(r"\d{1,3}[.)]\s+")
_ITEM_BREAK = re.compile(rf"\n(?={LIST_MARKER.pattern}|\(?\w{{1,5}}[.)]\s|\[\w+\]|\+ )")


def markdown_parts(structure: Structure) -> Iterator[str]:
    separator = ""
    for page in structure.pages:
        body = structure.body(without_found_lines(page))
        text = page_markdown(body, notes=[(doubt.bbox, _comment(page, doubt)) for doubt in page.doubts])
        if page.error:
            text = f"{text}\n\n{error_note(page, page.error)}".lstrip()
        if text:
            yield f"{separator}{text}\n"
            separator = "\n"


def error_note(page: Page, error: Notice) -> str:
    """A stored result's message may have line breaks, which would end the quotation."""
    words = "".join(char if char.isprintable() else " " for char in error.message).split()
    return f"> Page {page.number} {page.status}: {escaped(' '.join(words))}"


def page_markdown(
    blocks: list[Block],
    render: Callable[[Block], str | None] = lambda block: None,
    notes: Sequence[tuple[Box | None, str]] = (),
) -> str:
    """Writes one page. `render` may give a block's Markdown itself, and each note goes to the place of its box."""
    compounds, blocks = compounds_in(blocks), with_broken_paragraphs_joined(blocks)
    parts = [[render(block) or block_markdown(block, compounds)] for block in blocks] + [[]]
    for box, note in reversed(notes):
        parts[place_among(blocks, box)].insert(0, note)
    return "\n\n".join(filter(None, (part for group in parts for part in group)))


def _comment(page: Page, doubt: Notice) -> str:
    """A stored result may hold any message, and only `>` can end a comment."""
    place = f" at {list(doubt.bbox)}" if doubt.bbox else ""
    words = " ".join(f"low_confidence on page {page.number}{place}: {doubt.message}".split())
    return f"<!-- {html.escape(words, quote=False)} -->"


def block_markdown(block: Block, compounds: frozenset[str] | set[str] = frozenset()) -> str:
    marked = [*block.formulas, *block.struck]
    if block.cells:
        spans = any(cell.row_span > 1 or cell.column_span > 1 for cell in block.cells)
        return html_table(block) if spans else pipe_table(block)
    if block.label == "code":
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
        return f"{fence}\n{block.text}\n{fence}"
    if block.label == "list_item":
        items = re.split(rf"\n(?={BULLET.pattern}|{_NUMBER.pattern})" if block.lines else _ITEM_BREAK, block.text)
        return "\n".join(_list_item(unwrapped(item, compounds), marked) for item in items)
    if block.label in ("title", "heading"):
        text = with_math(unwrapped(block.text, compounds), marked, escaped).replace("#", "\\#")
        return f"{'#' * min(block.level or (1 if block.label == 'title' else 2), 6)} {text}"
    # An engine that gives no lines breaks the text only where the break matters.
    lines = [unwrapped(block.text, compounds)] if block.lines else block.text.split("\n")
    return "  \n".join(escaped_paragraph(line, marked) for line in lines)


def _list_item(text: str, formulas: list[str]) -> str:
    if number := _NUMBER.match(text):
        return number[0] + escaped_paragraph(text[number.end() :], formulas)
    bullet = BULLET.match(text)
    return "- " + escaped_paragraph(text[bullet.end() :] if bullet else text, formulas)


def pipe_table(block: Block) -> str:
    def cell(text: str) -> str:
        return with_math(
            text, [*block.formulas, *block.struck], escaped, lambda latex: safe_math(latex).replace("|", "\\vert ")
        )

    head, *body = ([cell(text) for text in row] for row in cell_grid(block.cells))
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def html_table(block: Block) -> str:
    rows = []
    for _, cells in groupby(_with_gaps_filled(block), key=lambda place: place[0]):
        rows.append(f"<tr>{''.join(markup for _, markup in cells)}</tr>")
    return "\n".join(["<table>", *rows, "</table>"])


def _with_gaps_filled(block: Block) -> Iterator[tuple[int, str]]:
    """Yields each row's cells. HTML has no way to skip a place, so an empty one needs a cell."""
    starts = {(cell.row, cell.column): cell for cell in block.cells}
    covered = {(c.row + r, c.column + k) for c in block.cells for r in range(c.row_span) for k in range(c.column_span)}
    for row, texts in enumerate(cell_grid(block.cells)):
        tag = "td" if row else "th"
        yield row, ""
        for column in range(len(texts)):
            if cell := starts.get((row, column)):
                spans = {"rowspan": cell.row_span, "colspan": cell.column_span}
                attributes = "".join(f' {name}="{count}"' for name, count in spans.items() if count > 1)
                yield row, f"<{tag}{attributes}>{html.escape(cell.text, quote=False)}</{tag}>"
            elif (row, column) not in covered:
                yield row, f"<{tag}></{tag}>"
