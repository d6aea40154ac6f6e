"""The work on a page of which a model reads only regions: cutting them out, and taking in the answers.

This runs in workers. The embedded engine has read the page, and its blocks stay wherever an answer fails its check.
"""

import math
from dataclasses import dataclass

from ocrmill.ocr import Page, PageTask, trace
from ocrmill.ocr.decode.files import load_page
from ocrmill.ocr.engines.vllm.merging import Merger
from ocrmill.ocr.engines.vllm.pieces import ask_for_piece, block_of_piece, budget_for
from ocrmill.ocr.engines.vllm.regions import Region
from ocrmill.ocr.families.family import Ask, Family, Reply
from ocrmill.ocr.image import crop_quad, quad_size
from ocrmill.timing.stages import stage

_AREA_OF_LETTER = 0.3  # In squares of a line's height.
_SPARE_TOKENS, _TOKENS_PER_LINE = 20, 8  # These are for the tags around the text.


@dataclass
class PendingRegions:
    """Holds a page, and its regions, which refer to its blocks. With `is_for_all`, the page becomes the model's."""

    page: Page
    regions: list[Region]
    is_for_all: bool


def begin(family: Family, task: PageTask, pending: PendingRegions) -> list[Ask]:
    family.warm_up()  # This worker may have replaced one that was warmed up.
    with trace.recording(task, "vllm"):
        page, pixels = pending.page, load_page(task).highres
        scale, asks = pixels.shape[1] / page.width, []
        with stage("encode"):
            for region in pending.regions:
                quad = region.outline(page) * scale
                width, height = (max(1, round(side)) for side in quad_size(quad))
                piece = crop_quad(pixels, quad, width, height)
                asks.append(ask_for_piece(family, piece, region.kind, _budget(region, page), min(pixels.shape[:2])))
        return asks


def finish(family: Family, task: PageTask, pending: PendingRegions, asks: list[Ask], replies: list[Reply]) -> Page:
    with trace.recording(task, "vllm", (reply.text for reply in replies)), stage("check"):
        page = pending.page
        trace.use_coordinates(lambda points: points / (page.width, page.height))
        trace.record("regions", (trace.Item(one.outline(page), f"sent as {one.kind}") for one in pending.regions))
        merger = Merger(task, page, pending.is_for_all)
        for region, ask, reply in zip(pending.regions, asks, replies, strict=True):
            wants_math = task.options.recognize_math is not False and not region.lines
            new = block_of_piece(family, ask, reply, region.kind, wants_math, may_be_cut=bool(region.lines))
            merger.take(region, new, reply)
        return merger.finished()


def _budget(region: Region, page: Page) -> int:
    """Gives the most tokens that an answer may take. Small models run on after a few words, so lines get few."""
    if region.lines:
        return _SPARE_TOKENS + sum(_TOKENS_PER_LINE + len(line.text.encode()) // 2 for line in region.lines)
    area = math.prod(quad_size(region.outline(page)))
    return budget_for(round(area / (_AREA_OF_LETTER * region.line_height(page) ** 2)))
