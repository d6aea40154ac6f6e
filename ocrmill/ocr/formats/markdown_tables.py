"""Writes a table as Markdown, or as HTML where its cells span."""

import html
from collections.abc import Iterator
from itertools import groupby

from ocrmill.ocr.formats.markdown_escaping import escaped, safe_math, with_math
from ocrmill.ocr.results import Block, cell_grid


def pipe_table(block: Block) -> str:
    def cell(text: str) -> str:
        return with_math(text, block.formulas, escaped, lambda latex: safe_math(latex).replace("|", "\\vert "))

    head, *body = ([cell(text) for text in row] for row in cell_grid(block.cells))
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def html_table(block: Block) -> str:
    rows = []
    for _, cells in groupby(_with_gaps_filled(block), key=lambda place: place[0]):
        rows.append(f"<tr>{''.join(markup for _, markup in cells)}</tr>")
    return "\n".join(["<table>", *rows, "</table>"])


def _with_gaps_filled(block: Block) -> Iterator[tuple[int, str]]:
    """HTML has no way to skip a place, so an empty one needs a cell."""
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
