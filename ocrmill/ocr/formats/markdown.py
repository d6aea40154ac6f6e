"""Markdown. What was read stays text: only our own headings, tables, lists and math are markup."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from ocrmill.ocr.layout.lines import is_cjk
from ocrmill.ocr.layout.paragraphs import PAGE_NUMBER
from ocrmill.ocr.layout.tables import cell_grid
from ocrmill.ocr.results import Block, Page

_NUMBER_AT_END = re.compile(r"^\d{1,4}\s+|\s+\d{1,4}(\s*(of|/)\s*\d{1,4})?$")

_INLINE_MARKUP = re.compile(r"[\\`*\[\]<$|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_LINE_MARKUP = re.compile(r"^(?=[#>=+-])|(?<=\d)(?=[.)](?:\s|$))")
_BULLET = re.compile(r"[•·▪■●◦‣○►➢]\s*|[-–*]\s+")
_NUMBER = re.compile(r"\d{1,3}[.)]\s+")


def markdown_parts(pages: Iterable[Page]) -> Iterator[str]:
    margins = Counter(wording for page in pages for wording in set(map(_margin_wording, page.blocks)))

    def is_running(block: Block) -> bool:
        """Text in the margin of one page only may be an account number, or the amount due."""
        wording = _margin_wording(block)
        return wording is not None and (margins[wording] > 1 or bool(PAGE_NUMBER.fullmatch(block.text)))

    separator = ""
    for page in pages:
        text = page_markdown([block for block in page.blocks if not is_running(block)] or page.blocks)
        if page.error:
            text = f"{text}\n\n> Page {page.number} {page.status}: {_escaped(page.error.message)}".lstrip()
        if text:
            yield f"{separator}{text}\n"
            separator = "\n"


def _margin_wording(block: Block) -> str | None:
    """Without a page number at either end."""
    is_margin = block.label in ("page_header", "page_footer")
    return _NUMBER_AT_END.sub("", block.text) if is_margin else None


def page_markdown(blocks: list[Block], render: Callable[[Block], str | None] = lambda block: None) -> str:
    """`render` may give a block's Markdown itself."""
    compounds = {word.lower() for block in blocks for word in re.findall(r"\w+-\w+", block.text)}
    parts = (render(block) or block_markdown(block, compounds) for block in _with_broken_paragraphs_joined(blocks))
    return "\n\n".join(filter(None, parts))


def block_markdown(block: Block, compounds: frozenset[str] | set[str] = frozenset()) -> str:
    if block.cells:
        spans = any(cell.row_span > 1 or cell.column_span > 1 for cell in block.cells)
        return html_table(block) if spans else pipe_table(block)
    if block.label == "code":
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
        return f"{fence}\n{block.text}\n{fence}"
    if block.label == "list_item":
        items = re.split(rf"\n(?={_BULLET.pattern}|{_NUMBER.pattern})", block.text)
        return "\n".join(_list_item(_unwrapped(item, compounds), block.formulas) for item in items)
    if block.label in ("title", "heading"):
        text = _with_math(_unwrapped(block.text, compounds), block.formulas, _escaped).replace("#", "\\#")
        return f"{'#' if block.label == 'title' else '##'} {text}"
    # An engine that gives no lines breaks the text only where the break matters.
    lines = [_unwrapped(block.text, compounds)] if block.lines else block.text.split("\n")
    return "  \n".join(_paragraph(line, block.formulas) for line in lines)


def pipe_table(block: Block) -> str:
    def cell(text: str) -> str:
        return _with_math(text, block.formulas, _escaped, lambda latex: _safe_math(latex).replace("|", "\\vert "))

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


def _with_broken_paragraphs_joined(blocks: list[Block]) -> list[Block]:
    """A sentence that runs from the foot of one column to the head of the next."""
    joined: list[Block] = []
    for block in blocks:
        last = joined[-1] if joined else None
        if (
            last
            and last.label == block.label == "text"
            and len(last.lines) > 1
            and block.text[:1].islower()
            and (last.text[-1].isalpha() or last.text[-1] in ",-")
        ):
            joined[-1] = last.model_copy(update={"text": f"{last.text}\n{block.text}"})
        else:
            joined.append(block)
    return joined


def _unwrapped(text: str, compounds: frozenset[str] | set[str]) -> str:
    """Joins lines. A hyphen stays if the page spells that word with one elsewhere."""

    def rejoin(match: re.Match[str]) -> str:
        stays = not (match[1][-1].isalpha() and match[2][0].islower()) or f"{match[1]}-{match[2]}".lower() in compounds
        return match[1] + "-" * stays

    text = re.sub(
        r"(?<!\S)(?=\S{0,200}[@/])(\S{1,200}-)\n(?=\w)|(-)\n(?=[\w.-]{1,64}@)", r"\1\2", text
    )  # in an address
    text = re.sub(r"\b(\w+)[-\u00ad\u2010¬]\n(?=(\w+))", rejoin, text)
    return re.sub(r"(?<=(.))\n(?=(.))", lambda m: "" if is_cjk(m[1]) and is_cjk(m[2]) else " ", text).replace("\n", " ")


def _list_item(text: str, formulas: list[str]) -> str:
    if number := _NUMBER.match(text):
        return number[0] + _paragraph(text[number.end() :], formulas)
    bullet = _BULLET.match(text)
    return "- " + _paragraph(text[bullet.end() :] if bullet else text, formulas)


def _paragraph(text: str, formulas: list[str]) -> str:
    first_word, space, rest = _with_math(text.strip(), formulas, _escaped).partition(" ")
    if first_word[:-1].isdecimal() or not first_word[:1].isalnum():
        first_word = _LINE_MARKUP.sub(r"\\", first_word, count=1) if first_word[:1] != "$" else first_word
    return first_word + space + rest


def _safe_math(latex: str) -> str:
    """A viewer that knows no math must find no tag or link in it either."""
    return latex.replace("<", "\\lt ").replace("](", "] (").replace("]:", "] :").replace("`", "'")


def _with_math(
    text: str, formulas: list[str], plain: Callable[[str], str], math: Callable[[str], str] = _safe_math
) -> str:
    if not formulas:
        return plain(text)
    pattern = "|".join(map(re.escape, sorted(set(formulas), key=len, reverse=True)))
    return "".join(
        math(part) if index % 2 else plain(part) for index, part in enumerate(re.split(f"({pattern})", text))
    )


def _escaped(text: str) -> str:
    return _INLINE_MARKUP.sub(lambda match: {"<": "&lt;", "&": "&amp;"}.get(match[0], "\\" + match[0]), text)
