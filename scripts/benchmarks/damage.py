"""Makes a model's reply of a page's true text, and damages it in the ways that models do."""

import html
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from ocrmill.ocr import Block, Box, Page
from ocrmill.ocr.image import Frame
from ocrmill.ocr.results import cell_grid
from ocrmill.ocr.verify.two_readings import TwoReadings

COPIES = 2
PARAGRAPH_LETTERS, LINE_WORDS, TABLE_ROWS = 40, 9, 5
NUMBER = re.compile(r"(?<![\w.,])[0-9]+(?:[.,][0-9]+)*(?!\w)")
INVENTED = [
    "The committee approved these figures at its last meeting.",
    "Payment is due within thirty days.",
    "He never spoke of it again, and neither did she.",
    "Further details are given in the appendix.",
    "All who helped with the fair are to be thanked for their work in the summer.",
    "It is not known whether the results of this survey hold for the rest of the country.",
]


@dataclass
class Region:
    box: Box | None
    text: str
    rows: list[list[str]] = field(default_factory=list)


class Damage(NamedTuple):
    kind: str
    regions: list[Region]
    boxes: list[Box]  # A reply without boxes does not tell which copy of a repeated paragraph is the false one.


def regions_of(page: Page) -> list[Region]:
    return [Region(block.bbox, " ".join(block.text.split()), cell_grid(block.cells)) for block in page.blocks]


def true_regions(second: Page, truth: str) -> list[Region]:
    """Deals the true text out to the embedded engine's blocks.

    The truths omit formulas, headers and some words, which are kept as that engine read them. So are those that a
    truth has out of order, which would else stand twice. A true line that the engine did not find gets no box.
    """
    size = second.width, second.height
    readings = TwoReadings([Block(text=truth)], second, Frame(size, size))
    regions = {id(block): Region(block.bbox, "") for block in second.blocks}
    unplaced, region = Region(None, ""), None
    ends = dict(zip(readings.vlm_tokens, [*(token.span[0] for token in readings.vlm_tokens[1:]), None], strict=True))
    kept = " ".join(token.key for token in readings.ocr_tokens if not token.partners)
    tokens = [token for token in readings.vlm_tokens if token.partners or token.key not in kept]
    for is_found, members in groupby(tokens, lambda token: bool(token.partners)):
        run = list(members)
        follows_on = len(run) < 4 or not truth[: run[0].span[0]].endswith("\n")
        for token in run:
            region = regions[id(token.partners[0].block)] if is_found else region if follows_on else unplaced
            (region or unplaced).text += truth[token.span[0] : ends[token]]
    for token in readings.ocr_tokens:
        sign = "-" * (token.word.text[: token.span[0]] == "-")
        regions[id(token.block)].text += "" if token.partners else f" {sign}{token.text}"
    return [Region(one.box, " ".join(one.text.split())) for one in (*regions.values(), unplaced)]


def as_doctags(regions: list[Region], page: Page) -> str:
    """Rounds the boxes to the model's grid."""
    parts = []
    for region in regions:
        sides = (page.width, page.height) * 2
        place = "".join(
            f"<loc_{round(500 * edge / side)}>" for edge, side in zip(region.box or (), sides, strict=False)
        )
        cells = "".join("".join(f"<fcel>{cell}" for cell in row) + "<nl>" for row in region.rows)
        tag = "otsl" if cells else "text" if region.text else "picture"
        parts.append(f"<{tag}>{place}{cells or region.text}</{tag}>" if place or region.text else "")
    return "\n".join(parts)


def as_markdown(regions: list[Region], _: Page) -> str:
    """Writes HTML, in which no printed sign is taken for markup."""
    parts = []
    for region in regions:
        rows = "".join(f"<tr>{''.join(f'<td>{html.escape(cell)}</td>' for cell in row)}</tr>" for row in region.rows)
        parts.append(f"<table>{rows}</table>" if rows else f"<p>{html.escape(region.text)}</p>")
    return "\n\n".join(parts)


def damaged(regions: list[Region], chance: random.Random) -> Iterator[Damage]:
    def some(choices: list) -> list:
        return chance.sample(choices, min(COPIES, len(choices)))

    def changed(kind: str, region: Region, text: str | None, rows: list[list[str]] | None = None) -> Damage:
        new = [] if text is None else [replace(region, text=text, rows=rows or [])]
        boxes = [one.box for one in regions if one.box and (one is region or one.text == text != "")]
        return Damage(kind, [one for other in regions for one in (new if other is region else [other])], boxes)

    placed = [region for region in regions if region.box]
    paragraphs = [region for region in placed if len(region.text) >= PARAGRAPH_LETTERS and not region.rows]
    for region in some(paragraphs):
        yield changed("dropped paragraph", region, None)
        at = chance.choice([0, *(end.end() for end in re.finditer(r"[.。] ?(?!\d)", region.text))])
        yield changed("invented sentence", region, f"{region.text[:at]} {chance.choice(INVENTED)} {region.text[at:]}")
        unrelated = " ".join(chance.choices(INVENTED, k=len(region.text) // 30 + 1))
        yield changed("unrelated paragraph", region, unrelated[: len(region.text)].rpartition(" ")[0])
        if others := [other for other in paragraphs if other.text != region.text]:
            yield changed("repeated paragraph", region, chance.choice(others).text)
    for region in some([region for region in paragraphs if len(region.text.split()) > 3 * LINE_WORDS]):
        words = region.text.split()
        at = chance.randrange(len(words) - LINE_WORDS)
        yield changed("dropped line", region, " ".join(words[:at] + words[at + LINE_WORDS :]))
    for region in some([region for region in placed if len(region.rows) >= TABLE_ROWS]):
        yield changed("dropped table", region, None)
        yield changed("table of two rows", region, region.text, region.rows[:2])
        yield changed("table as a picture", region, "")
    numbers = [
        (region, row, column, number)
        for region in placed
        for row, cells in enumerate(region.rows or [[region.text]])
        for column, cell in enumerate(cells)
        for number in NUMBER.finditer(cell)
    ]
    for kind, chosen in (("changed number", numbers), ("dropped amount", [n for n in numbers if len(n[3][0]) > 2])):
        for region, row, column, number in some(chosen):
            rows = [list(cells) for cells in region.rows or [[region.text]]]
            at = chance.choice([index for index, digit in enumerate(number[0]) if digit.isdigit()])
            other = f"{number[0][:at]}{(int(number[0][at]) + chance.randint(1, 9)) % 10}{number[0][at + 1 :]}"
            new = other if kind == "changed number" else ""
            rows[row][column] = number.string[: number.start()] + new + number.string[number.end() :]
            yield changed(kind, region, *((region.text, rows) if region.rows else (rows[0][0] or None,)))
