"""The work on a page between its requests to vLLM. This runs in workers.

No pixels are kept while a request runs: only a `PendingPage` of at most a few hundred kilobytes.
"""

import math
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from ocrmill.ocr import Block, Page, PageTask
from ocrmill.ocr.decode.files import check_page_is_whole, load_page
from ocrmill.ocr.engines.vllm.crops import Crop, ask_for_crops, with_crops
from ocrmill.ocr.families.answers import placed_blocks
from ocrmill.ocr.families.family import Ask, Family, Reply, View
from ocrmill.ocr.image import Frame, Ink, PageImage, Pixels, Rect, as_pixels, resize
from ocrmill.ocr.quality.answer_check import left_out
from ocrmill.ocr.quality.judge import Findings, judge, mark_truncated
from ocrmill.ocr.quality.second_look import confirmed, is_blank
from ocrmill.ocr.quality.writing import Writing
from ocrmill.ocr.recognise.ppocr.models import load_models
from ocrmill.ocr.recognise.way_up import WayUp, find_way_up_from_ink
from ocrmill.timing.stages import stage

_INK_CELL = 8
_MIN_SKEW = math.radians(2)  # Less does the model no harm, and turning blurs.


@dataclass
class PendingPage:
    page: Page
    frame: Frame
    ink: Pixels  # This is a coarse map of the upright page.
    writing: Writing
    ask: Ask
    crops: list[Crop] = field(default_factory=list)


def warm_up() -> None:
    load_models(None)


def begin(family: Family, task: PageTask) -> Page | PendingPage:
    family.warm_up()  # This worker may have replaced one that was warmed up.
    image = load_page(task, at_scan_resolution=False)
    page = image.blank_result(task.number, "vllm")
    with stage("orient"):
        ink, writing = Ink.of(image.highres), Writing.of(image.highres)
        has_nothing = is_blank(load_models(None).detector, image.highres, ink, writing)
        check_page_is_whole(task, has_nothing)
        if has_nothing:
            return page
        way_up = (
            WayUp()
            if task.options.skip_text_detection
            else find_way_up_from_ink(load_models(None), image, ink, writing.size if len(writing) else None)
        )
        angle = way_up.angle if abs(way_up.skew) > _MIN_SKEW else way_up.turns * math.pi / 2
        frame = Frame(image.size, (image.width, image.height), 0 if way_up.is_vertical_writing else angle)
        page.rotation = frame.rotation
        coarse = resize(ink.mask, ink.mask.shape[1] / _INK_CELL, ink.mask.shape[0] / _INK_CELL)
        ink_map = as_pixels(cv2.dilate(frame.upright_pixels(coarse), np.ones((3, 3), np.uint8)))
    with stage("encode"):
        return PendingPage(page, frame, ink_map, writing, family.begin(_view(task, frame, ink_map, image)))


def resume(family: Family, task: PageTask, pending: PendingPage, replies: list[Reply]) -> Page | PendingPage:
    page, frame, misplaced = pending.page, pending.frame, list[Block]()
    view = _view(task, frame, pending.ink)
    with stage("parse"):
        page.tokens += sum(reply.tokens for reply in replies)
        if pending.crops:
            blocks, misplaced = with_crops(family, view, frame, page.blocks, pending.crops, replies)
            page.set_blocks(blocks)
        elif isinstance(outcome := family.resume(view, pending.ask, replies), Ask):
            return replace(pending, ask=outcome)
        else:
            page.set_blocks(placed_blocks(outcome, frame, view.is_one_region))
            if not outcome.is_whole:
                mark_truncated(page)

    with stage("check"):
        unread, findings = left_out(pending.writing, page.blocks + misplaced, frame)
        if len(unread):
            image = load_page(task, at_scan_resolution=False)
            unread = confirmed(load_models(None).detector, image.highres, unread)
            view = _view(task, frame, pending.ink, image)
            if not (pending.crops or page.error) and (crops := ask_for_crops(family, view, frame, unread)):
                prompts = [crop.ask.prompts.pop() for crop in crops]
                return replace(pending, ask=Ask("crops", prompts), crops=crops)
        judge(page, findings + Findings.of(unread, frame))
        return page


def _view(task: PageTask, frame: Frame, ink: Pixels, decoded: PageImage | None = None) -> View:
    def upright_image() -> PageImage:
        image = decoded or load_page(task, at_scan_resolution=False)
        lowres = None if image.lowres is None else frame.upright_pixels(image.lowres)
        return replace(image, highres=frame.upright_pixels(image.highres), lowres=lowres)

    def has_ink(rect: Rect) -> bool:
        left, top, right, bottom = (np.array(rect) * (ink.shape[::-1] * 2)).astype(int)
        return bool(ink[top : bottom + 1, left : right + 1].any())

    return View(upright_image, has_ink, task.options.skip_text_detection, task.options.recognize_math is not False)
