"""Plain Markdown, which gives no boxes. Tables may be HTML, and math is in dollar signs or LaTeX's brackets."""

import html
import re
from functools import cache
from typing import Any

from markdown_it import MarkdownIt

from ocrmill.ocr import Block, Label
from ocrmill.ocr.families.family import Placed
from ocrmill.ocr.families.grammars.formulas import DOLLAR_MATH
from ocrmill.ocr.families.grammars.html_blocks import html_blocks, without_half_a_tag
from ocrmill.ocr.families.grammars.regions import Parsing

_FORMULA = r"(?:(?!\n\n|</|(?<!\\)\\[(\[]).)+?"  # Ending at the next opening keeps a model's loop from taking long.
_MATH_OR_CODE = re.compile(
    r"(?P<code>^ *```.*?(?:^ *```|\Z)|`[^`\n]+`)|<math(?P<attributes>[^<>]*)>(?P<tagged>(?:(?!<math).)*?)</math>"
    rf"|\$\$(?P<display>{_FORMULA})\$\$|\\\[(?!(?:[0-9, –-]+|[A-Za-z .]{{3,}})\\\])(?P<bracketed>{_FORMULA})\\\]"
    rf"|\\\((?P<parenthesised>{_FORMULA})\\\)|\\?{DOLLAR_MATH}"
    # Markdown would take these printed signs for emphasis, a bullet or a quotation, and drop them.
    r"|(?P<sign>(?<=[^\W_])\*(?=[^\W_])|(?<=\d)\*\*(?=\d)|^\*(?= [pP] ?[<≤=])|^>(?= ?[0-9=]))",
    re.S | re.M,
)
_MARKDOWN_IN_HTML = re.compile(r"(?<![\w*])\*\*([^\s*<>][^*<>\n]*)\*\*|\\([$%#_*])")
_WRAPPED = re.compile(r"\s*```(?:markdown|md)\n(.*?)(?:\n```\s*)?", re.S)
_PIPE_TABLE = re.compile(r"^([^|\n]*\|.*)\n[ |:]*-[ |:-]*\n((?:.+\n?)*)", re.M)
_PIPE = re.compile(r"(?<!\\)\|")
_FIGURE = re.compile(r"!\[((?:(?!!\[)[^\]\n])*)\]\([^()\s]*\)")


def parse_markdown(parsing: Parsing) -> list[Placed]:
    text = parsing.reply.text
    wrapped = _WRAPPED.fullmatch(text)
    text = wrapped[1] if wrapped else text
    text = without_half_a_tag(text) if parsing.is_cut_off else text
    blocks = markdown_blocks(text, "text", parsing.wants_math, by_paragraph=True)
    return parsing.placed(blocks, None, 0, len(parsing.reply.text))


def markdown_blocks(text: str, label: Label, wants_math: bool, by_paragraph: bool = False) -> list[Block]:
    text = text.strip("\n") if label == "code" else text.strip()
    if label == "code" and "```" not in text:
        text = f"```\n{text}\n```"
    elif label == "formula" and text and not re.search(r"\$|\\[\[(]|<math", text):
        text = f"<math>{text}</math>"
    elif label == "footnote":
        text = re.sub(r"^\*(?= )", "&#42;", text, flags=re.M)
    text = _PIPE_TABLE.sub(_with_room_for_every_cell, _MATH_OR_CODE.sub(_protected, text))
    text = _FIGURE.sub(lambda figure: f'<img alt="{_as_entities(figure[1])}">', text)
    return html_blocks(_parser().render(text), "text" if label == "code" else label, wants_math, by_paragraph)


def _protected(match: re.Match[str]) -> str:
    """Writes math as HTML whose signs are entities, which Markdown leaves alone."""
    spans_cells = re.search(r"^ ?\||\| ?$|^[^\\(]* \| [^\\]* \| ", match["inline"] or "") and " | " in match[0]
    if match["code"] or (spans_cells and "\\" not in match["inline"]):
        return match[0]
    if match["sign"]:
        return _as_entities(match[0])
    is_display = match["display"] or match["bracketed"] or "block" in (match["attributes"] or "")
    latex = match["tagged"] or match["display"] or match["bracketed"] or match["parenthesised"] or match["inline"]
    return f"<math{' display=block' * bool(is_display)}>{_as_entities(latex or '')}</math>"


def _as_entities(text: str) -> str:
    return re.sub(r"&#?\w+;|[!-/:-@\[-`{-~\n]", lambda sign: sign[0] if sign[0][1:] else f"&#{ord(sign[0])};", text)


def _with_room_for_every_cell(table: re.Match[str]) -> str:
    """Widens a table's header, since Markdown drops the cells of a row that is longer."""
    head, *rows = (
        _PIPE.split(row.strip().removeprefix("|").removesuffix("|")) for row in [table[1], *table[2].split("\n")]
    )
    width = max(map(len, [head, *rows]))
    return f"|{'|'.join(head + [' '] * (width - len(head)))}|\n{'|-' * width}|\n{table[2]}"


@cache
def _parser() -> MarkdownIt:
    """Makes the parser. Links stay as they are written, since their addresses may be printed too."""
    parser = MarkdownIt("commonmark", {"breaks": True, "maxNesting": 200}).enable(["table", "strikethrough"])
    parser.disable(["link", "image", "autolink", "reference", "code"])

    def list_item(renderer: Any, tokens: Any, index: int, *_: object) -> str:
        """Keeps the item's own number, and a dash, which may be a minus."""
        marker = tokens[index].info + tokens[index].markup
        return "<li>" if marker == "*" else f"<li>{marker} "

    def fence(renderer: Any, tokens: Any, index: int, *_: object) -> str:
        """Keeps what follows the opening fence, unless that only names a language."""
        info = tokens[index].info.strip()
        first_line = "" if re.fullmatch("[A-Za-z+#-]*", info) else f"{info}\n"
        return f"<pre>{html.escape(first_line + tokens[index].content)}</pre>"

    def html_block(renderer: Any, tokens: Any, index: int, *_: object) -> str:
        """Models write Markdown in the cells of an HTML table too."""
        return _MARKDOWN_IN_HTML.sub(r"\1\2", tokens[index].content)

    parser.add_render_rule("html_block", html_block)
    parser.add_render_rule("fence", fence)
    parser.add_render_rule("list_item_open", list_item)
    parser.add_render_rule("ordered_list_open", lambda *_: '<ol style="list-style-type: none">')
    return parser
