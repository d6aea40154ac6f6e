"""The work on a page between its requests to vLLM. This runs in workers.

No pixels are kept while a request runs: only a `PendingPage` of at most a few hundred kilobytes.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from ocrmill.ocr import Block, Page, PageTask, trace
from ocrmill.ocr.analyse.barcodes import find_barcodes
from ocrmill.ocr.analyse.close_ups import confirm_text
from ocrmill.ocr.analyse.components import TextComponents
from ocrmill.ocr.analyse.orientation import find_orientation_from_rows
from ocrmill.ocr.analyse.page import Analysis
from ocrmill.ocr.analyse.short_words import with_short_words
from ocrmill.ocr.decode.files import check_page_is_whole, load_page
from ocrmill.ocr.engines.vllm.crops import Crop, ask_for_crops, with_crops
from ocrmill.ocr.engines.vllm.traced import drop_blocks, trace_result
from ocrmill.ocr.families.answers import check_answer, placed_blocks
from ocrmill.ocr.families.family import Answer, Ask, Family, Reply, View
from ocrmill.ocr.image import Frame, PageImage, Pixels, Rect, as_pixels, resize
from ocrmill.ocr.networks.ppocr.models import load_models
from ocrmill.ocr.verify.answer_check import InkAccount, compare_with_ink, is_in_margin
from ocrmill.ocr.verify.judge import Findings, judge, mark_truncated
from ocrmill.ocr.verify.second_reading import SecondReading, is_reliable, prepare_second_reading
from ocrmill.ocr.verify.two_readings import at_size
from ocrmill.ocr.verify.word_scores import ModelScores
from ocrmill.ocr.workers.worker import Returned
from ocrmill.timing.stages import stage

_INK_CELL = 8
_MIN_SKEW = math.radians(2)  # Less does the model no harm, and turning blurs.


@dataclass
class PendingPage:
    """Holds a page that needs vLLM's replies to `ask`."""

    page: Page
    frame: Frame
    ink: Pixels  # This is a coarse map of the upright page.
    components: TextComponents
    ask: Ask
    crops: list[Crop] = field(default_factory=list)


def warm_up() -> None:
    load_models(None)


def timed(call: Callable[[], Returned]) -> tuple[Returned, float]:
    started = time.monotonic()
    return call(), time.monotonic() - started


def begin(family: Family, task: PageTask) -> Page | PendingPage:
    """Decodes a page, turns it upright, and makes its first prompts. A blank page is finished here."""
    family.warm_up()  # This worker may have replaced one that was warmed up.
    with trace.recording(task, "vllm"):
        image = load_page(task, at_scan_resolution=False)
        page = image.blank_result(task.number, "vllm")
        page.barcodes = [] if task.options.skip_text_detection else find_barcodes(image)
        with stage("orient"):
            analysis = Analysis.of(image.highres, image.frame)
            is_blank = analysis.is_blank(load_models(None))
            check_page_is_whole(task, is_blank)
            if is_blank:
                return page
            frame = image.frame if task.options.skip_text_detection else _upright_frame(image, analysis)
            page.rotation, mask = frame.rotation, analysis.binary.mask
            coarse = resize(mask, mask.shape[1] / _INK_CELL, mask.shape[0] / _INK_CELL)
            ink = as_pixels(cv2.dilate(frame.upright_pixels(coarse), np.ones((3, 3), np.uint8)))
            components = analysis.components
            if task.options.verify != "off":
                components = with_short_words(components, analysis.binary)
        with stage("encode"):
            return PendingPage(page, frame, ink, components, family.begin(_view(task, frame, ink, image)))


def _upright_frame(image: PageImage, analysis: Analysis) -> Frame:
    found = find_orientation_from_rows(load_models(None), image, analysis.components, analysis.type_size)
    angle = found.angle if abs(found.skew) > _MIN_SKEW else found.turns * math.pi / 2
    return replace(image.frame, angle=0 if found.is_vertical_writing else angle)


def resume(
    family: Family, task: PageTask, pending: PendingPage, replies: list[Reply], second: Page | None
) -> Page | PendingPage:
    """Takes in vLLM's replies, and gives the judged page, or the page with what to ask next.

    `second` is the embedded engine's reading, if the answer is to be checked against that.
    """
    with trace.recording(task, "vllm", (reply.text for reply in replies)):
        trace.use_coordinates(lambda points: points / pending.frame.shown)
        step = _resume(family, task, pending, replies, second)
        if isinstance(step, Page) and task.trace_folder:
            trace_result(step, pending.components, pending.frame)
        return step


def _resume(
    family: Family, task: PageTask, pending: PendingPage, replies: list[Reply], second: Page | None
) -> Page | PendingPage:
    page, frame, view = pending.page, pending.frame, _view(task, pending.frame, pending.ink)
    page.tokens += sum(reply.tokens for reply in replies)
    read_again: list[Block] = []
    with stage("parse"):
        if pending.crops:
            blocks, read_again = with_crops(
                family, view, frame, pending.components, page.blocks, pending.crops, replies
            )
            page.set_blocks(blocks)
        elif isinstance(answer := family.resume(view, pending.ask, replies), Ask):
            return replace(pending, ask=answer)
        else:
            check_answer(family, answer, replies)
            _fill_page(answer, pending, view)
    if task.options.verify == "off":
        judge(page, Findings())
        return page
    with stage("check"):
        if second and is_reliable(second):
            return _judge_by_second_reading(second, task, pending, replies)
        return _judge_by_ink(family, task, pending, read_again)


def _fill_page(answer: Answer, pending: PendingPage, view: View) -> None:
    page = pending.page
    page.set_blocks(placed_blocks(answer.blocks, pending.frame, view.is_one_region))
    page.rotation = (page.rotation + answer.rotation) % 360
    for block in placed_blocks(answer.over_bare_paper, pending.frame):
        words = " ".join(block.text.split())
        drop_blocks("The model wrote it over bare paper", [block])
        page.warn("dropped_text", f'The model wrote over bare paper, and that is left out: "{words}"', block.bbox)
    if not answer.is_whole:
        mark_truncated(page)


def _judge_by_second_reading(second: Page, task: PageTask, pending: PendingPage, replies: list[Reply]) -> Page:
    page, frame = pending.page, pending.frame
    second = at_size(second, frame.shown)
    prepare_second_reading(second)
    reading = SecondReading(second, pending.components, frame, alphabet_of(second))
    ink, findings = reading.check(page, ModelScores(replies))
    ink, _ = _confirm_unread(ink, task)
    if task.options.skip_text_detection and len(page.blocks) > 1:
        page.set_blocks(placed_blocks([(block, None) for block in page.blocks], frame, is_one_region=True))
    judge(page, findings + ink.findings(frame), is_read_twice=True)
    return page


def _judge_by_ink(family: Family, task: PageTask, pending: PendingPage, read_again: list[Block]) -> Page | PendingPage:
    """Asks once for crops of what the answer does not account for, and judges by what is left after that."""
    page, frame, components = pending.page, pending.frame, pending.components
    misplaced = [new for new in read_again if not any(new is block for block in page.blocks)]
    margins = is_in_margin(components, frame) & (family.drops_margins and not task.options.skip_text_detection)
    ink, image = _confirm_unread(
        compare_with_ink(components, page.blocks + misplaced, frame, margins, pending.ink), task
    )
    if not (pending.crops or page.error or task.options.skip_text_detection):
        view = _view(task, frame, pending.ink, image)
        if crops := ask_for_crops(family, view, frame, page.blocks, components, ink):
            return replace(pending, ask=Ask("crops", [crop.ask.prompts.pop() for crop in crops]), crops=crops)
    findings = ink.findings(frame)
    findings.filled = [new.bbox for new in read_again if new.bbox and new not in misplaced]
    judge(page, findings)
    return page


def _confirm_unread(ink: InkAccount, task: PageTask) -> tuple[InkAccount, PageImage | None]:
    """Keeps the unread writing that the detector takes for text. Gives the page too, if it was decoded for that."""
    if not len(ink.unread):
        return ink, None
    image = load_page(task, at_scan_resolution=False)
    return ink._replace(unread=confirm_text(load_models(None).detector, image.highres, ink.unread)), image


def alphabet_of(second: Page) -> frozenset[str]:
    """Gives the letters that the embedded engine could have read on this page."""
    return frozenset(load_models(None).alphabet).union(second.text)


def _view(task: PageTask, frame: Frame, ink: Pixels, decoded: PageImage | None = None) -> View:
    def upright_image() -> PageImage:
        image = decoded or load_page(task, at_scan_resolution=False)
        lowres = None if image.lowres is None else frame.upright_pixels(image.lowres)
        return replace(image, highres=frame.upright_pixels(image.highres), lowres=lowres)

    def has_ink(rect: Rect) -> bool:
        left, top, right, bottom = (np.array(rect) * (ink.shape[::-1] * 2)).astype(int)
        return bool(ink[top : bottom + 1, left : right + 1].any())

    return View(upright_image, has_ink, task.options.skip_text_detection, task.options.recognize_math is not False)
