"""Rejoins what the printer broke up: paragraphs over columns, and words over lines."""

import re

from ocrmill.ocr import Block, Box, Page, is_cjk


def with_broken_paragraphs_joined(blocks: list[Block]) -> list[Block]:
    """Joins a sentence that runs from the foot of one column to the head of the next."""
    joined: list[Block] = []
    for block in blocks:
        last = joined[-1] if joined else None
        if last and last.label == block.label == "text" and (block.continues or _runs_on(last, block)):
            separator = "\n" if last.lines else " "
            marked = {"formulas": last.formulas + block.formulas, "struck": last.struck + block.struck}
            joined[-1] = last.model_copy(update={"text": last.text + separator + block.text, **marked})
        else:
            joined.append(block)
    return joined


def _runs_on(last: Block, block: Block) -> bool:
    return len(last.lines) > 1 and block.text[:1].islower() and (last.text[-1].isalpha() or last.text[-1] in ",-")


def without_found_lines(page: Page) -> Page:
    """A model breaks its text only where the break matters, whatever lines its words were later found in."""
    if page.engine != "vllm":
        return page
    return page.model_copy(update={"blocks": [block.model_copy(update={"lines": []}) for block in page.blocks]})


def unwrapped(text: str, compounds: frozenset[str] | set[str]) -> str:
    """Joins lines. A hyphen stays if the page spells that word with one elsewhere."""

    def rejoin(match: re.Match[str]) -> str:
        stays = not (match[1][-1].isalpha() and match[2][0].islower()) or f"{match[1]}-{match[2]}".lower() in compounds
        return match[1] + "-" * stays

    # A hyphen in an address stays.
    text = re.sub(r"(?<!\S)(?=\S{0,200}[@/])(\S{1,200}-)\n(?=\w)|(-)\n(?=[\w.-]{1,64}@)", r"\1\2", text)
    text = re.sub(r"\b(\w+)[-\u00ad\u2010¬]\n(?=(\w+))", rejoin, text)
    return re.sub(r"(?<=(.))\n(?=(.))", lambda m: "" if is_cjk(m[1]) and is_cjk(m[2]) else " ", text).replace("\n", " ")


def compounds_in(blocks: list[Block]) -> set[str]:
    return {word.lower() for block in blocks for word in re.findall(r"\w+-\w+", block.text)}


def place_among(blocks: list[Block], box: Box | None) -> int:
    """Gives the index of the block that a place on the page lies in, or else comes before in reading order."""
    if box is None:
        return 0
    placed = [(index, block.bbox) for index, block in enumerate(blocks) if block.bbox]
    in_column = [(index, other) for index, other in placed if other[0] < box[2] and box[0] < other[2]] or placed
    after = [index for index, other in in_column if other[3] > box[1] + min(box[3] - box[1], other[3] - other[1]) / 3]
    return after[0] if after else in_column[-1][0] + 1 if in_column else 0
