"""Patterns of printed text that layout, the model families and the formats must agree on."""

import re

TICKED, UNTICKED = "☒", "☐"

BULLET = re.compile(r"[•·▪■●◦‣○►➢\uf0b7]\s*|[-–*]\s+")
LIST_MARKER = re.compile(rf"{BULLET.pattern}|[{TICKED}{UNTICKED}]\s*|\(?(?:\d{{1,2}}|[a-z])[.)]\s+")
PAGE_NUMBER = re.compile(r"\W*(page\s*)?(\d{1,4}|[ivxlc]{1,6})(\s*(of|/)\s*\d+)?\W*", re.I)
ORDINAL_ENDINGS = frozenset("st nd rd th e er re ère ème o a".split())
CJK_RANGES = "\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"

_CJK = re.compile(f"[{CJK_RANGES}]")
_RAISED = str.maketrans("0123456789+-−–=()abcdefghijklmnoprstuvwxyz", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def raised(text: str) -> str:
    return text.translate(_RAISED)


def lowered(text: str) -> str:
    return text.translate(_LOWERED)


def is_cjk(character: str) -> bool:
    return bool(_CJK.match(character))
