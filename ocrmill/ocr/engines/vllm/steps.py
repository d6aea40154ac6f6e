"""The work on a page between its requests to vLLM. This runs in workers.

No pixels are kept while a request runs: only a `PendingPage` of a few kilobytes.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ocrmill.ocr import Page, PageTask
from ocrmill.ocr.decode.files import check_blank_page, load_page
from ocrmill.ocr.families.answers import placed_blocks
from ocrmill.ocr.families.family import Ask, Family, Reply, View
from ocrmill.ocr.image import Frame, Ink, PageImage, Pixels, Rect, as_pixels, resize
from ocrmill.ocr.quality.judge import judge_answer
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
    ask: Ask


def warm_up() -> None:
    load_models(None)


def begin(family: Family, task: PageTask) -> Page | PendingPage:
    family.warm_up()  # This worker may have replaced one that was warmed up.
    image = load_page(task, at_scan_resolution=False)
    page = image.blank_result(task.number, "vllm")
    with stage("orient"):
        ink = Ink.of(image.highres)
        if ink.is_blank:
            check_blank_page(task)
            return page
        way_up = WayUp() if task.options.skip_text_detection else find_way_up_from_ink(load_models(None), image, ink)
        angle = way_up.angle if abs(way_up.skew) > _MIN_SKEW else way_up.turns * math.pi / 2
        frame = Frame(image.size, (image.width, image.height), 0 if way_up.is_vertical_writing else angle)
        page.rotation = frame.rotation
        coarse = resize(ink.mask, ink.mask.shape[1] / _INK_CELL, ink.mask.shape[0] / _INK_CELL)
        ink_map = as_pixels(cv2.dilate(frame.upright_pixels(coarse), np.ones((3, 3), np.uint8)))
    with stage("encode"):
        return PendingPage(page, frame, ink_map, family.begin(_view(task, frame, ink_map, image)))


def resume(family: Family, task: PageTask, pending: PendingPage, replies: list[Reply]) -> Page | PendingPage:
    with stage("parse"):
        pending.page.tokens += sum(reply.tokens for reply in replies)
        view = _view(task, pending.frame, pending.ink)
        outcome = family.resume(view, pending.ask, replies)
        if isinstance(outcome, Ask):
            return replace(pending, ask=outcome)
        pending.page.set_blocks(placed_blocks(outcome, pending.frame, view.is_one_region))
        judge_answer(pending.page, outcome.is_whole)
        return pending.page


def _view(task: PageTask, frame: Frame, ink: Pixels, decoded: PageImage | None = None) -> View:
    def upright_image() -> PageImage:
        image = decoded or load_page(task, at_scan_resolution=False)
        lowres = None if image.lowres is None else frame.upright_pixels(image.lowres)
        return replace(image, highres=frame.upright_pixels(image.highres), lowres=lowres)

    def has_ink(rect: Rect) -> bool:
        left, top, right, bottom = (np.array(rect) * (ink.shape[::-1] * 2)).astype(int)
        return bool(ink[top : bottom + 1, left : right + 1].any())

    return View(upright_image, has_ink, task.options.skip_text_detection, task.options.recognize_math is not False)
