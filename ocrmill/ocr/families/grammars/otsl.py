"""OTSL, in which granite-docling and PaddleOCR-VL write tables: a tag before each cell, and one after each row."""

import re

from ocrmill.ocr import Block, Cell, table_text
from ocrmill.ocr.families.family import Placed
from ocrmill.ocr.families.grammars.formulas import DOLLAR_MATH, FormulaWriter
from ocrmill.ocr.families.grammars.html_blocks import without_half_a_tag
from ocrmill.ocr.families.grammars.regions import Parsing

CELL = re.compile(r"<(fcel|ecel|ched|rhed|srow|lcel|ucel|xcel|nl)>")

_MATH = re.compile(rf"\\\((?P<parenthesised>.{{1,400}}?)\\\)|{DOLLAR_MATH}")


def parse_text_or_otsl(parsing: Parsing) -> list[Placed]:
    """Parses the reply for one region, which is a table if it begins with a cell, and else plain text with math."""
    text, formula = parsing.reply.text.strip(), FormulaWriter(parsing.wants_math)
    text = with_math(without_half_a_tag(text) if parsing.is_cut_off else text, formula)
    block = otsl_blocks(text)[1] if CELL.match(text) else Block(text=CELL.sub(" ", text))
    block.formulas = formula.written
    return parsing.placed([block], None, 0, len(parsing.reply.text))


def with_math(text: str, formula: FormulaWriter) -> str:
    """Writes each inline formula. Dollar signs in two cells are prices."""
    return _MATH.sub(
        lambda math: math[0] if CELL.search(math[0]) else formula(math["parenthesised"] or math["inline"]), text
    )


def otsl_blocks(otsl: str) -> list[Block]:
    """Gives the text before the first cell, and the table. `lcel` continues the cell to its left, `ucel` that above."""
    cells: list[Cell] = []
    covering: dict[tuple[int, int], Cell] = {}
    row = column = 0
    before, *tokens = CELL.split(otsl)
    for kind, text in zip(tokens[::2], tokens[1::2], strict=True):
        if kind == "nl":
            row, column = row + 1, 0
            if not text.strip():
                continue
        owner = covering.get((row, column - 1) if kind == "lcel" else (row - 1, column))
        if owner and kind in ("lcel", "ucel", "xcel") and not text.strip():
            owner.row_span = max(owner.row_span, row - owner.row + 1)
            owner.column_span = max(owner.column_span, column - owner.column + 1)
        else:
            cells.append(owner := Cell(text=" ".join(text.split()), row=row, column=column))
        covering[row, column] = owner
        column += 1
    return [Block(text=before.strip()), Block(label="table", text=table_text(cells), cells=cells)]
