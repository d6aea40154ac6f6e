"""Checks a model's answers for the regions of a page, and puts those that pass into the embedded engine's reading."""

import math
from functools import cached_property

import numpy as np

from ocrmill.ocr import Block, Box, Notice, Page, PageTask
from ocrmill.ocr.analyse.close_ups import confirm_text
from ocrmill.ocr.analyse.components import TextComponents
from ocrmill.ocr.analyse.page import Analysis
from ocrmill.ocr.decode.files import load_page
from ocrmill.ocr.engines.vllm.formula_check import checked_formula
from ocrmill.ocr.engines.vllm.regions import Region
from ocrmill.ocr.engines.vllm.regridding import regrid
from ocrmill.ocr.engines.vllm.steps import alphabet_of
from ocrmill.ocr.engines.vllm.traced import drop_blocks
from ocrmill.ocr.engines.vllm.word_voting import keep_sure_words, vote_on_words
from ocrmill.ocr.families.family import Reply
from ocrmill.ocr.image import Frame, axes_of, bounds, corners, set_outline
from ocrmill.ocr.languages import folded
from ocrmill.ocr.networks.ppocr.models import load_models
from ocrmill.ocr.structure.flow import place_among
from ocrmill.ocr.verify.answer_check import compare_with_ink, outline_of
from ocrmill.ocr.verify.confidence import accuracy_of_what_was_read
from ocrmill.ocr.verify.judge import Findings, judge
from ocrmill.ocr.verify.second_reading import SecondReading, prepare_second_reading
from ocrmill.ocr.verify.two_readings import TwoReadings
from ocrmill.ocr.verify.word_scores import ModelScores

_UNCONFIRMED = 0.84  # Only the model read such a word, in a place that is hard to read, so it is doubted.
_MIN_REPEAT = 24  # In letters.


class Merger:
    """With `is_for_all`, the page becomes the model's, and its answers are flagged where they would else be refused."""

    def __init__(self, task: PageTask, page: Page, is_for_all: bool) -> None:
        self._task, self._page, self._is_for_all = task, page, is_for_all
        self._coverage = min(1, (page.confidence or 0) / (accuracy_of_what_was_read(page) or 1))
        self._doubts, self._findings = page.doubts, Findings()
        self._taken: list[Region] = []
        self._refused: list[Region] = []
        prepare_second_reading(page)

    def take(self, region: Region, new: Block | None, reply: Reply) -> None:
        page, old = self._page, region.block
        page.tokens += reply.tokens
        if old and region.lines:
            if new and vote_on_words(old, region.lines, new.text, ModelScores([reply])):
                old.engine = "vllm"
            return
        if new:
            set_outline(new, region.outline(page) if region.beyond or not old else np.array(old.polygon))
        if new and (blocks := self._checked(region, new, reply)):
            self._put_in(region, blocks)
            self._taken.append(region)
        else:
            drop_blocks("A crop's answer failed its check", [new] if new else [])
            self._refused.append(region)

    def finished(self) -> Page:
        page = self._page
        page.engine = "vllm" if self._is_for_all else page.engine
        for block in page.blocks:
            block.engine = block.engine or "vllm"
        page.set_blocks(page.blocks)
        self._judge_again()
        for region in self._refused if not self._is_for_all else []:
            box = region.block.bbox if region.block else region.beyond[0]
            page.warn("vllm_failed", f"This {region.kind} needed vLLM, which did no better.", box)
        return page

    def _checked(self, region: Region, new: Block, reply: Reply) -> list[Block]:
        """Gives the blocks that the answer makes, or none if the embedded engine's reading is to stay."""
        old, page = region.block, self._page
        if self._is_for_all and self._task.options.verify == "off":
            return [new]
        if old and region.kind == "formula":
            return list(filter(None, [checked_formula(new, old, self._findings)]))
        if old and old.cells and not new.cells:
            return []
        if old and old.cells and not (self._is_for_all or region.doubts):
            return self._regridded(old, new, reply)
        if region.beyond and self._repeats_its_neighbours(new, old):
            return []
        answer = Page(number=page.number, status="ok", engine="vllm", blocks=[new])
        second = page.model_copy(update={"blocks": [old] if old else []})
        if not self._is_for_all and not keep_sure_words(new, TwoReadings([new], second, self._frame)):
            return []
        own = self._components[self._components.within([outline_of(new, self._frame)])]
        reading = SecondReading(second, own, self._frame, alphabet_of(page), most_if_alone=_UNCONFIRMED)
        ink, findings = reading.check(answer, ModelScores([reply]))
        findings += ink._replace(unread=own[np.zeros(len(own), bool)]).findings(self._frame)
        if self._is_for_all:
            self._findings += findings
            page.warnings += answer.warnings
            return answer.blocks
        least = 0 if region.beyond else (old and old.confidence) or 0
        is_sound = not (findings.doubts or findings.unread or answer.warnings) and answer.blocks[0] is new
        return answer.blocks if is_sound and (new.confidence or 1) >= least else []

    def _repeats_its_neighbours(self, new: Block, old: Block | None) -> bool:
        """The crop of unread writing may show a part of the next line, and a model may make a copy of that."""
        wanted, others = folded(new.text), (block for block in self._page.blocks if block is not old)
        lines = (folded(line.text) for block in others for line in block.lines)
        return any(len(line) >= _MIN_REPEAT and line in wanted for line in lines)

    def _regridded(self, old: Block, new: Block, reply: Reply) -> list[Block]:
        table = old.model_copy(deep=True, update={"engine": None})
        vote_on_words(table, table.lines, new.text, ModelScores([reply]))
        return [table] if regrid(table, new, self._page) else []

    def _put_in(self, region: Region, blocks: list[Block]) -> None:
        page, old = self._page, region.block
        if old is None:
            at = place_among([_upright_box(block, page) for block in page.blocks], _upright_box(blocks[0], page))
            page.blocks[at:at] = blocks
            return
        for block in (block for block in blocks if block.label == "text" and not old.cells):
            block.label, block.level, block.font = old.label, old.level, old.font
        if not any(block is old for block in blocks):
            drop_blocks("The model read it again", [old])
            page.warnings = [one for one in page.warnings if (one.code, one.bbox) != ("table_guessed", old.bbox)]
        at = next(index for index, block in enumerate(page.blocks) if block is old)
        page.blocks[at : at + 1] = blocks

    def _judge_again(self) -> None:
        """A doubt is settled if all its regions were read again. What is still unread in its place is found anew."""
        page, findings = self._page, self._findings
        answered = [doubt for region in self._taken for doubt in region.doubts]
        refused = [doubt for region in self._refused for doubt in region.doubts]
        settled = [doubt for doubt in self._doubts if doubt in answered and doubt not in refused]
        findings.doubts += [doubt for doubt in self._doubts if doubt not in settled]
        if any(doubt.code == "unread_text" for doubt in findings.doubts) or not settled:
            letters = sum(map(str.isalnum, page.text))
            findings.missed_letters += letters * (1 - self._coverage) / max(self._coverage, 0.01)
        findings += self._still_unread(settled)
        others = [warning for warning in page.warnings if warning not in self._doubts]
        page.warnings = []
        judge(page, findings, is_read_twice=True)
        page.warnings += others

    def _still_unread(self, settled: list[Notice]) -> Findings:
        boxes = [doubt.bbox for doubt in settled if doubt.bbox and doubt.code == "unread_text"]
        if not boxes:
            return Findings()
        components, frame = self._components, self._frame
        is_in_doubt = components.within([frame.from_shown(corners(box)) for box in boxes])
        unread = compare_with_ink(components, self._page.blocks, frame, ~is_in_doubt).unread
        return Findings.of(confirm_text(load_models(None).detector, self._analysis.pixels, unread), frame)

    @cached_property
    def _analysis(self) -> Analysis:
        image = load_page(self._task)
        return Analysis.of(image.highres, Frame(image.size, (self._page.width, self._page.height)))

    @property
    def _components(self) -> TextComponents:
        return self._analysis.components

    @property
    def _frame(self) -> Frame:
        return self._analysis.frame


def _upright_box(block: Block, page: Page) -> Box:
    left, top, right, bottom = map(round, bounds(np.array(block.polygon) @ axes_of(math.radians(page.rotation)).T))
    return left, top, right, bottom
