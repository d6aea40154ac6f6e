"""Writes a cell's value in its number format, such as `0.0%` or `"$"#,##0.00`, but rounds no digit away.

A format's decimals are only the least that are shown. That is why no library does this: each one rounds as Excel does.
"""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

# A token is a quoted text, an escaped character, a padding, something in brackets, or one character.
_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|E[+-][0#]+|.', re.I | re.S)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?[0-9]+\.?[0-9]*)\]")
_DATE = re.compile(r"yy|dd|mmm|[hm]:|:[ms]|[dm][-/.][dm]", re.I)
_COMPARISONS: dict[str, Callable[[Decimal, Decimal], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_PLACES = ("0", "#", "?")


class _Section(NamedTuple):
    """Is one of a format's parts between semicolons. Its `places` are the tokens that the digits fill."""

    prefix: str = ""
    places: tuple[str, ...] = ("#",)
    suffix: str = ""
    exponent: int = 0  # The value is shown times this power of ten.
    is_grouped: bool = False
    condition: re.Match[str] | None = None


def format_text(text: str, code: str) -> str:
    tokens = _split(code)[-1]
    return "".join(text if token == "@" else _literal(token) for token in tokens) if "@" in tokens else text


def format_number(value: Decimal, code: str) -> str:
    section, shows_sign = _section_for(value, _sections(code))
    if not section.places:  # It is a word, such as "Yes", or it hides the value.
        word = section.prefix.strip()
        return word if word and value in (0, 1) else f"{word} ({value:f})" if word else f"{value:f}"
    is_a_dash = not value and "0" not in section.places and section.prefix.rstrip().endswith("-")  # Accounts show 0 so.
    text = f"{section.prefix}{'' if is_a_dash else _digits(abs(value), section)}{section.suffix}".strip()
    return "-" * (value < 0 and not shows_sign and not text.startswith("-")) + text


def _section_for(value: Decimal, sections: list[_Section]) -> tuple[_Section, bool]:
    """Chooses a section, and tells whether it shows a negative number's sign itself. Red alone does not."""
    has_conditions = any(section.condition for section in sections)
    if has_conditions:
        section = next((section for section in sections if _meets(value, section.condition)), _Section())
    else:
        index = 1 if value < 0 else 2 if value == 0 else 0
        section = sections[index if index < len(sections) else 0]
    marks = set(section.prefix + section.suffix) - set(f" {sections[0].prefix}{sections[0].suffix}")
    return section, bool(marks & set("-−(") if has_conditions else marks)


def _meets(value: Decimal, condition: re.Match[str] | None) -> bool:
    return not condition or _COMPARISONS[condition[1]](value, Decimal(condition[2]))


def _digits(size: Decimal, section: _Section) -> str:
    """Fills places such as `#,##0.00` or `000-0000`."""
    places = section.places
    point = places.index(".") if "." in places else len(places)
    whole, _, decimals = f"{size.scaleb(section.exponent).normalize():f}".partition(".")
    whole, decimals = whole.zfill(places[:point].count("0")), decimals.ljust(places[point:].count("0"), "0")
    if section.is_grouped:
        whole = re.sub(r"(?<=.)(?=(...)+$)", ",", whole)
    else:
        left, whole = whole, ""
        for token in reversed(places[1:point]):  # The first place takes all the digits that are left.
            if token in _PLACES:
                left, whole = left[:-1], left[-1:] + whole
            elif token != ",":
                whole = _literal(token) + whole
        whole = left + whole
    return f"{whole}.{decimals}" if decimals else whole


@lru_cache(maxsize=1024)
def _split(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[_Section]:
    return [_parse_section(tokens) for tokens in _split(code) if "@" not in tokens] or [_Section()]


def _parse_section(tokens: list[str]) -> _Section:
    condition = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
    if _DATE.search("".join(token if len(token) == 1 else " " for token in tokens)):  # No date has this value.
        return _Section(condition=condition)
    # This has a character for each token: G for "General", E for an exponent, and x for a text.
    shape = "".join(token if token in "0123456789#?.,/%" else _kind(token) for token in tokens)
    if not (number := re.search(r"\.?[0#?G](.*[0#?GE])?(/[0-9]+|,*)", shape)):
        return _Section("".join(map(_literal, tokens)), (), condition=condition)
    prefix, suffix = ("".join(map(_literal, part)) for part in (tokens[: number.start()], tokens[number.end() :]))
    exponent = 2 * shape.count("%")
    if re.search(r"[GE]|\?/|/\?", number[0]):  # Fractions and exponents would be rounded.
        return _Section(prefix, ("#",), suffix, exponent, condition=condition)
    exponent -= 3 * sum(map(len, re.findall(r",+(?=\.|$)", number[0])))  # Each such comma divides by 1,000.
    is_grouped = bool(re.search("[0#?],+[0#?]", number[0]))
    return _Section(prefix, tuple(tokens[number.start() : number.end()]), suffix, exponent, is_grouped, condition)


def _kind(token: str) -> str:
    return token[0].upper() if len(token) > 1 and token[0] in "GgEe" else "x"


def _literal(token: str) -> str:
    if len(token) == 1:
        return token
    if token.startswith("[$"):  # This is a currency, and then its region.
        return token[2:-1].partition("-")[0]
    return {'"': token[1:-1], "\\": token[1:]}.get(token[0], "")
