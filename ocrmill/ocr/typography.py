"""Patterns of printed text that layout, the model families and the formats must agree on."""

import re

TICKED, UNTICKED = "☒", "☐"
REDACTION_SIGN, BLANK_SIGN = "███", "___"  # Each stands for a gap of any length.

BULLET = re.compile(r"[•·▪■●◦‣○►➢\uf0b7]\s*|[-–*]\s+")
LIST_MARKER = re.compile(rf"{BULLET.pattern}|[{TICKED}{UNTICKED}]\s*|\(?(?:\d{{1,2}}|[a-z]|[ivx]{{2,4}})[.)]\s+")
# This may stand before a heading.
ORNAMENT = re.compile(r"^([•·▪■●►❖◆]\s+(?=\S)|[—–]\s+(?=[^\s\d$€£¥₹])(?![A-Z]{3} \d))")
# Dashes count only on both sides of a page's number, since one alone is a minus.
PAGE_NUMBER = re.compile(
    r"(?P<dash>[-–—~]\s*)?[\[(|•· ]*(page:?\s*)?"
    r"(?P<number>\d{1,4}|(?a:(?=[ivxlc])c{0,3}(xc|xl|l?x{0,3})(ix|iv|v?i{0,3})(?<=[ivxlc])))"
    r"(\s*(of|/)\s*\d+)?[\])|•·. ]*(?(dash)[-–—~])",
    re.I,
)
# A dash before one of these is a minus, however far it stands from it.
SIGNED_AMOUNT = re.compile(
    r"[-–]\s+("
    r"([^\s\d]{1,3}\s?)?[.,]?\d[\d.,'’ ]*[^\s\d]{0,3}(\n|$)"  # It has at most a short unit on either side.
    r"|[$€£¥₹]\s?\d|([A-Z]{3} )?\d+([.,'’ ]\d|\s*([%°$€£¥₹]|[A-Z]{3}\b))"
    r")"
)
CAPTION = re.compile(
    r"(fig(ure|ura|\.)?|tab(le|leau|elle|la|ella|\.)|abb(ildung|\.)|chart|diagram|graph|scheme|plate|exhibit|listing|图|表|図)\s*"
    r"(?-i:[A-Z]{0,3}[-.]?\d+|[IVX]+\b)([-.–]\s?\d+)*[a-z]?\s*([.:|—–-](?!\d)|\s(?-i:[^a-z])|$)",
    re.I,
)
# The words are in the order of their rank.
_DIVISIONS = (
    "book|volume",
    "part|teil|partie|parte",
    "chapter|kapitel|chapitre|cap[ií]t[ou]lo|appendix|annex|schedule",
    "section|article|artikel|item|§",
)
DIVISION = re.compile(
    rf"(?:{'|'.join(f'({words})' for words in _DIVISIONS)})\s+(?-i:\d+[A-Z]?|[IVXL]+|[A-Z])\b\.?", re.I
)
SECTION_NUMBER = re.compile(r"(\d{1,2}(?:\.\d{1,2})*|[A-Z](?:\.\d{1,2})+)\.?\s+(?=\S)|([IVX]+)\.\s+|([A-Z])\.\s+")
ORDINAL_ENDINGS = frozenset("st nd rd th e er re ère ème o a".split())
CJK_RANGES = "\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
WORD = re.compile(rf"[{CJK_RANGES}]|[^\s{CJK_RANGES}]+")  # In Chinese and Japanese, each character is one.

_ROMAN = {"c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_CJK = re.compile(f"[{CJK_RANGES}]")
_NUMBER = re.compile(r"[\W_]{0,4}\d[\d\W_]*[a-zA-Z⁰-ₜ¹²³ᴬ-ᶻ]?")
_RAISED = str.maketrans(
    "0123456789+-−–=()abcdefghijklmnoprstuvwxyzABDEGHIJKLMNOPRTUVW",
    "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵀᵁⱽᵂ",
)
_LOWERED = str.maketrans("0123456789+-−–=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ")


def raised(text: str) -> str:
    return text.translate(_RAISED)


def lowered(text: str) -> str:
    return text.translate(_LOWERED)


def as_script(text: str, before: str, is_raised: bool) -> str:
    """Uses raised or lowered characters, or ^ and _ where Unicode has none, so that nothing merges into a number."""
    core = text.strip()
    is_ending = core.lower() in ORDINAL_ENDINGS and (len(core) > 1 or (core.islower() and before[-1:].isdigit()))
    if (is_raised and is_ending) or core.startswith("[") or not any(map(str.isalnum, core)):
        return text
    spelt = raised(core) if is_raised else lowered(core)
    if any(old == new and old.isalnum() for old, new in zip(core, spelt, strict=True)):
        spelt = ("^" if is_raised else "_") + (core if len(core) == 1 else f"({core})")
    return text.replace(core, spelt)


def list_numeral(number: int, kind: str) -> str:
    """Spells an item's number for the `type` of a list in HTML: a, A, i, I, or else in figures."""
    spelt = ""
    if kind in ("a", "A") and 0 < number <= 26:
        spelt = chr(ord("a") + number - 1)
    elif kind in ("i", "I") and 0 < number < 400:
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            spelt += letters * times
    return (spelt.upper() if kind.isupper() else spelt) or str(number)


def is_number(text: str) -> bool:
    """Tells whether a table's cell is a value, such as -1,200.5, (12%), $3 or a date in figures."""
    return bool(_NUMBER.fullmatch(text))


def is_cjk(character: str) -> bool:
    return bool(_CJK.match(character))
