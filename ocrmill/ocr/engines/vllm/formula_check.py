"""Checks a model's LaTeX against the letters and digits that the embedded engine found in the formula."""

import re
import unicodedata
from collections import Counter

from ocrmill.ocr import Block
from ocrmill.ocr.families.grammars.formulas import LATEX_COMMAND, plain_text
from ocrmill.ocr.verify.judge import Findings

EQUATION_NUMBER = re.compile(r"\(((?:[A-Z]\.?)?\d{1,3}(?:\.\d{1,3})*[a-z]?)\)")
_LONG_NUMBER = re.compile(r"(?<![\w.)\]])[0-9]+\.?[0-9]+")  # After a letter, digits may be two indices.
_MIN_SHARED, _MISREAD = 0.6, 0.15
_MAX_LONGER, _SPARE = 2, 12  # OCR misses many of a formula's small letters, but not more than this.
_DISPUTED = 0.8


def checked_formula(new: Block, old: Block, findings: Findings) -> Block | None:
    """Gives the model's block with the equation's number, or None if it is not this formula.

    A PDF's own digits and signs are exact, so the page is flagged if they differ. Of OCR's, only whole numbers count.
    """
    if new.label != "formula":
        return None
    latex = new.text.strip("$")
    numbers = [found for line in old.lines if line.words and (found := EQUATION_NUMBER.fullmatch(line.words[-1].text))]
    number = numbers[0] if len(numbers) == 1 else None
    if number and new.formulas and not re.search(rf"[({{]{re.escape(number[1])}[)}}]", "".join(latex.split())[-24:]):
        new.text = f"$${latex} \\tag{{{number[1]}}}$$"
        new.formulas, latex = [new.text], f"{latex} {number[1]}"
    given = _characters(LATEX_COMMAND.sub("", plain_text(latex)))
    sure = _characters("".join(word.text for word in old.words if not word.is_unsure))
    if (sure & given).total() < _MIN_SHARED * sure.total() or given.total() > _MAX_LONGER * len(old.text) + _SPARE:
        return None
    is_exact, solid = all(word.confidence == 1 for word in old.words), "".join(latex.split()).replace("{,}", ",")
    lacks_a_number = any(
        number not in solid for word in old.words if not word.is_unsure for number in _LONG_NUMBER.findall(word.text)
    )
    if is_exact:
        disputed = (sure - given) + (given - sure)
        is_doubted = bool(disputed)
        is_changed = lacks_a_number or any(map(str.isdigit, disputed)) or _signs(old.text) != _signs(latex)
    else:
        is_doubted, is_changed = (sure - given).total() > _MISREAD * sure.total(), lacks_a_number
    if is_doubted or is_changed:
        new.confidence = min(new.confidence or 1, _DISPUTED)
    if old.bbox and is_changed:
        findings.doubt("readings_differ", "The model's formula has other numbers or signs than the page.", old.bbox)
    return new


def _signs(text: str) -> tuple[int, int]:
    return text.count("+"), sum(map(text.count, "-−–"))


def _characters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
