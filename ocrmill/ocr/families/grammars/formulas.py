"""Formulas as LaTeX between dollar signs, or as plain text."""

import html
import re
import unicodedata
from collections import Counter
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

# Prices have dollar signs too. So math has a sign of LaTeX in it, or else starts with a letter and has no words.
_INSIDE = r"(?:(?!</)[^$\n])"
_WITH_LATEX = rf"(?={_INSIDE}*[\\^_=]){_INSIDE}{{1,400}}?"
_ONLY_LETTERS = rf"(?<![A-Za-z]\$)(?=[A-Za-z])(?:(?![A-Za-z]{{3}}){_INSIDE}){{1,80}}?(?<=\S)"
_PRICE = rf"\d[\d.,]*\s(?!{_INSIDE}*(?:\\[A-Za-z]|[\^_] ?\{{)|[-+=<>/] ?[\w.]{{1,3}}[$^_ ])"
DOLLAR_MATH = rf"\$(?!{_PRICE}|\))(?P<inline>{_WITH_LATEX}|{_ONLY_LETTERS})\\?\$(?!\d)"
LATEX_COMMAND = re.compile(r"\\(?:begin|end)\s*\{[a-z*]+\}(?:\s*\{[lcr| ]+\})?|\\[A-Za-z]+")

_ROWS = re.compile(r"(\\(?:begin|end)\s*)\{(?:align|aligned|split|gather|gathered|eqnarray)\*?\}")
_CANCELLED = re.compile(r"\\(?:[bx]?cancel|sout)")  # Plain text has no sign for it.
_ONE_TERM = re.compile(r"\d+(?:\.\d+)?|.?")
_SUM = re.compile(r"[^()\[\]{}|]+[-+±/][^()\[\]{}|]+")
_ACCENTS = {"¯": "\u0304", "―": "\u0305", "^": "\u0302", "~": "\u0303", "˙": "\u0307", "¨": "\u0308", "→": "\u20d7"}
_SCRIPTS = {"msub": "_", "munder": "_", "msup": "^", "mover": "^", "msubsup": "_^", "munderover": "_^"}
_APART = "\0"  # This becomes a space where a letter or a digit would otherwise join a fraction or an exponent.


class FormulaWriter:
    """Writes formulas, and remembers those in LaTeX, so that output formats can tell math from prices."""

    def __init__(self, as_latex: bool) -> None:
        self.written: list[str] = []
        self._as_latex = as_latex

    def __call__(self, latex: str, display: bool = False) -> str:
        latex = " ".join(latex.split())
        if not latex or not self._as_latex:
            return plain_text(latex)
        self.written.append(f"$${latex}$$" if display else f"${latex}$")
        return self.written[-1]


def plain_text(latex: str) -> str:
    """Spells a formula in plain text, or gives the LaTeX itself if a letter or a digit would be lost."""
    try:
        text = _text(convert_to_element(re.sub(r"(?<!\\)%", r"\\%", _ROWS.sub(r"\1{matrix}", latex))))
    except Exception:  # The converter has many kinds of error for malformed LaTeX.
        return latex
    text = " ".join(re.sub(rf"(?<=\w){_APART}+(?=\w)", " ", text).replace(_APART, "").split())
    wanted = Counter(filter(str.isalnum, unicodedata.normalize("NFKD", LATEX_COMMAND.sub("", latex))))
    return latex if _CANCELLED.search(latex) or wanted - Counter(unicodedata.normalize("NFKD", text)) else text


def _text(node: Element) -> str:
    parts = [_text(child) for child in node]
    if not parts:
        return _symbol(node)
    if node.tag == "mfrac":
        (above, below), has_bar = parts, node.get("linethickness") != "0"
        return _APART + (f"{_grouped(above)}/{_grouped(below)}" if has_bar else f"{above}, {below}") + _APART
    if node.tag in ("msqrt", "mroot"):
        return f"root({parts[1]}, {parts[0]})" if node.tag == "mroot" else f"√{_grouped(''.join(parts))}{_APART}"
    if node.tag == "mover" and parts[-1] in _ACCENTS:
        return "".join(char + _ACCENTS[parts[-1]] for char in parts[0])
    if signs := _SCRIPTS.get(node.tag):
        scripts = [part if "′" in part else sign + _grouped(part) for sign, part in zip(signs, parts[1:], strict=True)]
        base = _grouped(parts[0]) if _SUM.fullmatch(parts[0]) else parts[0].rstrip(_APART)
        return base + "".join(scripts) + _APART
    return {"mtable": "; ", "mtr": " "}.get(node.tag, "").join(parts)


def _symbol(node: Element) -> str:
    text = html.unescape(node.text or " " * (node.tag == "mspace"))
    text = re.sub("[\U0001d400-\U0001d7ff]", lambda styled: unicodedata.normalize("NFKC", styled[0]), text)
    is_a_name = node.tag != "mn" and len(text) > 1
    return _APART + text + _APART if is_a_name else text.replace("−", "-")


def _grouped(text: str) -> str:
    text = text.strip(_APART)
    return text if _ONE_TERM.fullmatch(text) else f"({text})"
