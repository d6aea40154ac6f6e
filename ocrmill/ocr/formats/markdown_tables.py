"""Tables in Markdown: with pipes, or as HTML where cells span, which pipes cannot say."""

import html
from collections.abc import Iterator

from ocrmill.ocr import Block, cell_grid
from ocrmill.ocr.formats.markdown_escaping import escaped_around, safe_math
from ocrmill.ocr.structure.continuations import header_rows


def needs_html(block: Block) -> bool:
    return any(cell.row_span > 1 or cell.column_span > 1 for cell in block.cells)


def pipe_table(block: Block) -> str:
    return "\n".join([pipe_header(block), *pipe_rows(block, header_rows(block.cells))])


def pipe_header(block: Block) -> str:
    """Makes one row of a header of several, in which each column has the texts of all the cells over it."""
    rows = header_rows(block.cells)
    names: list[list[str]] = [[] for _ in cell_grid(block.cells)[0]]
    for cell in block.cells:
        if cell.row < rows and cell.text:
            for column in range(cell.column, cell.column + cell.column_span):
                names[column].append(cell.text)
    rule = f"| {' | '.join(['---'] * len(names))} |"
    return _pipe_row(block, [" ".join(texts) for texts in names]) + "\n" + rule


def pipe_rows(block: Block, first_row: int) -> list[str]:
    return [_pipe_row(block, row) for row in cell_grid(block.cells)[first_row:]]


def _pipe_row(block: Block, texts: list[str]) -> str:
    marked = [*block.formulas, *block.struck]
    cells = (
        escaped_around(_on_one_line(text), marked, lambda latex: safe_math(latex).replace("|", "\\vert "))
        for text in texts
    )
    return f"| {' | '.join(cells)} |"


def html_table(block: Block) -> str:
    return "\n".join(["<table>", *html_rows(block, 0, header_rows(block.cells)), "</table>"])


def html_rows(block: Block, first_row: int, first_body_row: int) -> Iterator[str]:
    """Yields the rows from `first_row` on. HTML has no way to skip a place, so an empty one gets a cell."""
    starts = {(cell.row, cell.column): cell for cell in block.cells}
    covered = {(c.row + r, c.column + k) for c in block.cells for r in range(c.row_span) for k in range(c.column_span)}
    for row, texts in list(enumerate(cell_grid(block.cells)))[first_row:]:
        tag, cells = "th" if row < first_body_row else "td", []
        for column in range(len(texts)):
            if cell := starts.get((row, column)):
                spans = {"rowspan": cell.row_span, "colspan": cell.column_span}
                attributes = "".join(f' {name}="{count}"' for name, count in spans.items() if count > 1)
                cells.append(f"<{tag}{attributes}>{html.escape(_on_one_line(cell.text), quote=False)}</{tag}>")
            elif (row, column) not in covered:
                cells.append(f"<{tag}></{tag}>")
        yield f"<tr>{''.join(cells)}</tr>"


def _on_one_line(text: str) -> str:
    return " ".join(text.splitlines())
