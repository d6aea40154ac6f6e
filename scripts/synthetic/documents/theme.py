"""The design of a document: its type, its paragraphs and its headings."""

from collections.abc import Sequence
from dataclasses import dataclass

from scripts.synthetic.documents.words import Author


def region(label: str, inner: str, style: str = "") -> str:
    return f'<div data-label={label} style="{style}">{inner}</div>'


def flow(inner: str, style: str = "") -> str:
    return f'<div class=flow style="{style}">{inner}</div>'


def side_by_side(parts: Sequence[str], style: str = "") -> str:
    return f'<div style="display: flex; justify-content: space-between; {style}">{"".join(parts)}</div>'


@dataclass
class HeadingStyle:
    css: str
    case: str
    number: str  # Its braces stand for digits.
    end: str
    stands_out: bool  # It is both bold and larger.


class Theme:
    def __init__(self, write: Author, families: Sequence[str]) -> None:
        self.write = write
        plain = [family for family in families if "Mono" not in family]
        self.mono = next(family for family in families if "Mono" in family)
        self.family = self.mono if write.maybe(0.06) else write.choice(plain)
        self.other_family = write.choice([family for family in plain if family != self.family])
        self.size = write.uniform(8, 12.5)  # In points.
        self.leading = write.uniform(1.6, 2.2) if write.maybe(0.08) else write.triangular(1.05, 1.65, 1.2)
        self.align = write.among("left", "justify")
        self.indent = write.among(0, 0, write.uniform(0.9, 2), write.uniform(1, 4))
        has_space = write.maybe(0.35 if self.indent else 0.97)
        self.spacing = write.uniform(0.3, 1.3) * self.leading / 1.2 * has_space
        self.small = write.among(1, 0.9, 0.85, 0.8, 0.75)  # Captions and tables are set so much smaller.
        self.headings = [self._heading_style(level) for level in range(3)]

    @property
    def css(self) -> str:
        return f"font: {self.size}pt/{self.leading} '{self.family}'"

    def _heading_style(self, level: int) -> HeadingStyle:
        write = self.write
        size = write.uniform(1.12, 2.1 - 0.4 * level) if write.maybe(0.75 - 0.22 * level) else 1
        is_bold, case = write.maybe(0.6 if size > 1 else 0.75), write.one_of("title|title|sentence|sentence|upper")
        number = write.among("{}", "{}.", "IV.", "", "", "", "") if not level else write.among("{}.{}", "", "")
        number = write.among("{}.{}.{}", "B.", "B.{}", "", "", "") if level == 2 else number
        is_centred, has_small_capitals = write.maybe(0.2 - 0.08 * level), write.maybe(0.07) and case != "upper"
        is_plain = size == 1 and not (is_bold or has_small_capitals or case == "upper")
        is_italic, has_other_font = write.maybe(0.65 if is_plain else 0.1), write.maybe(0.3)
        size *= write.uniform(0.82, 1) if size == 1 and case == "upper" and write.maybe(0.4) else 1
        above = max(self.spacing, 0.5) + write.uniform(0.2 * is_plain, 1.6 - 0.4 * level)
        below = write.among(0, self.spacing, write.uniform(0.2, 0.8), write.uniform(0.2, 1) * above)
        css = f"font-size: {size}em; margin: {above / size}em 0 {below / size}em; break-after: avoid;"
        css += f"line-height: {write.uniform(1.05, 1.4)};" + "font-weight: bold;" * is_bold
        css += "font-style: italic;" * is_italic + "text-align: center;" * is_centred
        css += (
            "font-variant: small-caps;" * has_small_capitals + f"font-family: '{self.other_family}';" * has_other_font
        )
        if write.maybe(0.12):
            css += write.one_of(
                "border-bottom: 0.7pt solid|background: #ccd; padding: 0.2em|text-decoration: underline"
            )
        end = write.among(":", ":", ".") if write.maybe(0.2) and (is_bold or size > 1) else ""
        return HeadingStyle(css, case, number, end, is_bold and size > 1)
