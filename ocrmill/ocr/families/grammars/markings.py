"""Spells in plain text what a model gives as markup: the markers of a list."""

import re

from ocrmill.ocr import BULLET, TICKED, UNTICKED, list_numeral

_OWN_MARKER = re.compile(
    rf"{BULLET.pattern}|\+\s|[{TICKED}{UNTICKED}]|\(?(?:[0-9]{{1,3}}|[A-Za-z]|[ivxIVX]{{1,5}})[.)](?:\s|$)|\[\w{{1,4}}\]"
    r"|[0-9]+(?:\.[0-9]+)+\.?\s|[①-⑳]|[（(]\w{1,3}[)）]"
)
_STYLES = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A", "lower-roman": "i"}
_STYLES |= {"upper-roman": "I", "none": ""}


class ListCounter:
    """Gives the markers that a browser would show for the items of one list."""

    def __init__(self, tag: str, attributes: dict[str, str]) -> None:
        styles = [kind for name, kind in _STYLES.items() if name in attributes.get("style", "")]
        unstyled = attributes.get("type", "1") if tag == "ol" else "•"
        self._kind = styles[0] if styles else unstyled
        self._count = _number(attributes.get("start"), 1) - 1

    def next_marker(self, attributes: dict[str, str]) -> str:
        self._count = _number(attributes.get("value"), self._count + 1)
        return self._kind if self._kind in ("", "•") else f"{list_numeral(self._count, self._kind)}."


def is_only_a_marker(item: str) -> bool:
    """Tells whether the item's text is still to come, as it is when that stands in a paragraph."""
    return not _OWN_MARKER.sub("", f"{item.strip()} ", count=1).strip()


def with_marker(marker: str, item: str) -> str:
    """Puts the marker before an item, unless the model wrote the printed one into it."""
    item = item.strip()
    return item if _OWN_MARKER.match(item) else f"{marker} {item}".strip()


def _number(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch("[0-9]{1,4}", text) else default
