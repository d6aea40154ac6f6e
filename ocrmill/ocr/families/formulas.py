"""Formulas as LaTeX between dollar signs, or as plain text."""

import logging
import re
from functools import cache
from typing import Any


class FormulaWriter:
    """Remembers what it wrote as LaTeX, so that output formats can tell math from prices."""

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
    tight = re.sub(r"\s*([_^{}])\s*", r"\1", latex)  # The model puts a space after every token.
    grouped = re.sub(r"([_^])\{([^{}]*[-+=,][^{}]*)\}", r"\1(\2)", tight)
    try:
        return " ".join(_converter().latex_to_text(grouped).split())
    except Exception:  # The parser trips on some malformed LaTeX, and its words beat nothing.
        return " ".join(re.sub(r"[\\{}$]", " ", latex).split())


@cache
def _converter() -> Any:
    from pylatexenc import latex2text

    def fraction(node: Any, l2tobj: Any) -> str:
        parts = [l2tobj.nodelist_to_text([part]).strip() for part in node.nodeargd.argnlist]
        return "/".join(part if part.isalnum() else f"({part})" for part in parts)

    logging.getLogger("pylatexenc").setLevel(logging.CRITICAL)  # Its warnings quote the page.
    context = latex2text.get_default_latex_context_db()
    macros = [latex2text.MacroTextSpec("frac", fraction), latex2text.MacroTextSpec("hdots", "…")]
    context.add_context_category("ocrmill", macros=macros, prepend=True)
    return latex2text.LatexNodes2Text(context)
