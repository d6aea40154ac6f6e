"""Text that runs from right to left: from the order in which it lies on a page to the order in which it is typed.

Unicode's bidirectional algorithm gives each character a level, which is odd where the text runs to the left. Reversing
the runs of each level leads from either order to the other.
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby
from typing import TypeVar

from bidi import algorithm
from bidi.mirror import MIRRORED

Item = TypeVar("Item")

_RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_OPENING, _CLOSING = "([{«‹", ")]}»›"
_FULL_STOPS = tuple(".,:;!?،؛؟")
_DOTTED_START = re.compile(r"\.(NET\b|[a-z]+\b|\d+ [A-Za-z])[ -~]*$")  # As in ".NET", ".pdf" and ".5 mg".
_PRICE = re.compile(r"[₪﷼€$] [\d.,]+")
_TELEPHONE = re.compile(r"(?<![^ ])\+\d[\d ()-]*\d")  # Its plus could not lie at the left if it ran that way.
_MIXED_SHARE = 0.2  # On a page that runs to the left, so do lines with this share of such letters.
_PLAIN_CLASSES = frozenset("L R AL EN AN ES ET CS WS".split())


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and bool(_RIGHT_TO_LEFT.search(text))


def _right_to_left_share(text: str) -> float:
    """Gives the share of the letters that run to the left."""
    letters = "".join(filter(str.isalpha, text)) if has_right_to_left(text) else ""
    return len(_RIGHT_TO_LEFT.findall(letters)) / (len(letters) or 1)


def is_right_to_left(text: str) -> bool:
    return _right_to_left_share(text) > 0.5


def with_marks_joined(text: str) -> list[str]:
    """Splits text into letters, each with its combining marks, which must stay behind it in either order."""
    characters: list[str] = []
    for char in text:
        if characters and characters[-1] != " " and unicodedata.category(char) in ("Mn", "Mc", "Cf"):
            characters[-1] += char
        else:
            characters.append(char)
    return characters


def resolved(seen: Sequence[str], page_runs_left: bool) -> tuple[list[str], list[int]]:
    """Takes a line's characters from left to right. Gives each as it is typed, and its level."""
    text = "".join(seen).strip()
    if not (has_right_to_left(text) or (page_runs_left and _runs_left(text, True))):
        is_a_figure = page_runs_left and not any(map(str.isalpha, text))  # Its brackets may be mirrored all the same.
        return _with_brackets_as_they_face(seen) if is_a_figure else list(seen), [0] * len(seen)
    shapes = _with_brackets_as_they_face(seen)
    levels = _levels(shapes, int(_runs_left(text, page_runs_left)))
    return [MIRRORED.get(char, char) if level % 2 else char for char, level in zip(shapes, levels, strict=True)], levels


def as_seen(word: str, line_runs_left: bool = False) -> list[str]:
    """Gives a typed word's characters from left to right. Its brackets stay as they are typed."""
    characters = with_marks_joined(word)
    turns = has_right_to_left(word) or (line_runs_left and not any(map(str.isalpha, word)))
    return reordered(characters, _levels(characters, 1)) if turns else characters


def reordered(items: Sequence[Item], levels: Sequence[int]) -> list[Item]:
    """Reverses the runs of each level, which leads from the order of typing to that on the page, or back."""
    order = list(range(len(items)))
    for least in range(max(levels, default=0), 0, -1):
        is_turned = [level >= least for level in levels]
        runs = [list(run) for _, run in groupby(order, is_turned.__getitem__)]
        order = [index for run in runs for index in (run[::-1] if is_turned[run[0]] else run)]
    return [items[index] for index in order]


def _runs_left(text: str, page_runs_left: bool) -> bool:
    """Tells whether a line runs to the left. Its last full stop shows that, whatever its letters are."""
    starts_with_a_stop = text.startswith(_FULL_STOPS) and not _DOTTED_START.match(text)
    if starts_with_a_stop != text.endswith(_FULL_STOPS):
        return starts_with_a_stop
    if page_runs_left and _PRICE.fullmatch(text):
        return True
    return _right_to_left_share(text) > (_MIXED_SHARE if page_runs_left else 0.5)


def _with_brackets_as_they_face(seen: Sequence[str]) -> list[str]:
    """Turns each bracket to face the word that it touches.

    Fonts, PDFium and recognisers each mirror some brackets and not others.
    """
    shapes = list(seen)
    for index, char in enumerate(seen):
        if len(char) == 1 and char in _OPENING + _CLOSING:
            left, right = (0 <= at < len(seen) and seen[at][0].isalnum() for at in (index - 1, index + 1))
            if left != right and right != (char in _OPENING):
                shapes[index] = MIRRORED[char]
    return shapes


def _levels(characters: Sequence[str], base: int) -> list[int]:
    classes = [unicodedata.bidirectional(char[0]) for char in characters]
    for number in _TELEPHONE.finditer("".join(char[0] for char in characters)):
        classes[slice(*number.span())] = "L" * len(number[0])
    # After Arabic letters a number has other rules. At the left end of a line, those letters are on its other side.
    start = "AL" if base and "AL" in classes else "LR"[base]
    entries = [{"ch": "", "level": base, "type": c if c in _PLAIN_CLASSES else "ON"} for c in (start, *classes)]
    storage = algorithm.get_empty_storage() | {"base_level": base, "base_dir": "LR"[base], "chars": entries}
    algorithm.calc_level_runs(storage)
    algorithm.resolve_weak_types(storage)
    algorithm.resolve_neutral_types(storage, False)
    algorithm.resolve_implicit_levels(storage, False)
    levels = [entry["level"] for entry in storage["chars"][1:]]
    opened = []
    for index, char in enumerate(characters):  # The library's own rules are older than the one for pairs of brackets.
        if char in tuple(_OPENING):
            opened.append(index)
        elif char in tuple(_CLOSING) and opened:
            first = opened.pop()
            levels[first] = levels[index] = max(levels[first], levels[index])
    return levels
