"""The work on a page between its requests to vLLM. This runs in workers.

No pixels are kept while a request runs: only a `Progress` of a few kilobytes.
"""

import math
import re
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ocrmill.ocr.engines.embedded.detection import detect_lines
from ocrmill.ocr.engines.embedded.models import load_models
from ocrmill.ocr.engines.embedded.orientation import find_skew, find_turns, is_vertical_writing, reads_upright
from ocrmill.ocr.engines.vllm.family import WHOLE_PAGE, Answer, Ask, Family, Reply, View
from ocrmill.ocr.errors import OcrmillError
from ocrmill.ocr.geometry import Frame, Rect, corners
from ocrmill.ocr.ink import Ink
from ocrmill.ocr.reading.files import check_blank_page, load_page
from ocrmill.ocr.reading.pixels import PageImage, Pixels, as_pixels, resize
from ocrmill.ocr.results import Block, Notice, Page, mean_confidence
from ocrmill.ocr.tasks import PageTask
from ocrmill.timing.stages import stage

_INK_CELL = 8
_MIN_SKEW = math.radians(2)  # less does the model no harm, and turning blurs
_COARSER = 1.5  # than for reading: the direction of the lines needs half the pixels
_LOW_CONFIDENCE = 0.7
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass
class Progress:
    page: Page
    frame: Frame
    ink: Pixels  # a coarse map of the upright page
    ask: Ask


def warm_up() -> None:
    load_models(None)


def begin(family: Family, task: PageTask) -> Page | Progress:
    family.warm_up()  # again, in case this worker has replaced another
    image = load_page(task, at_scan_resolution=False)
    page = image.blank_result(task.number, "vllm")
    with stage("orient"):
        ink = Ink.of(image.highres)
        if ink.is_blank:
            check_blank_page(task)
            return page
        frame = _find_frame(image, ink, task)
        page.rotation = frame.rotation
        coarse = resize(ink.mask, ink.mask.shape[1] / _INK_CELL, ink.mask.shape[0] / _INK_CELL)
        ink_map = as_pixels(cv2.dilate(frame.upright_pixels(coarse), np.ones((3, 3), np.uint8)))
    with stage("encode"):
        return Progress(page, frame, ink_map, family.begin(_view(task, frame, ink_map, image)))


def resume(family: Family, task: PageTask, progress: Progress, replies: list[Reply]) -> Page | Progress:
    with stage("parse"):
        progress.page.tokens += sum(reply.tokens for reply in replies)
        view = _view(task, progress.frame, progress.ink)
        outcome = family.resume(view, progress.ask, replies)
        if isinstance(outcome, Ask):
            return replace(progress, ask=outcome)
        return _finished(progress, outcome, view.is_one_region)


def _find_frame(image: PageImage, ink: Ink, task: PageTask) -> Frame:
    """The embedded models tell which way up the page is. Plainly upright pages never reach the detector."""
    pixels = image.highres
    frame = Frame((pixels.shape[1], pixels.shape[0]), (image.width, image.height))
    if task.options.skip_text_detection or min(frame.size) < 200 or ink.glyph_size is None:
        return frame
    models = load_models(None)
    turns = 0
    # Figures stacked in the columns of a sideways table also form rows that read well.
    if not (ink.runs_across and reads_upright(models, pixels, quads := ink.rows())):
        quads = detect_lines(models.detector, image, _COARSER * ink.glyph_size)
        turns = find_turns(models, pixels, quads)
        if turns == 1 and is_vertical_writing(models, pixels, quads):
            return frame
    skew = find_skew(quads, turns)
    return replace(frame, angle=turns * math.pi / 2 + (skew if abs(skew) > _MIN_SKEW else 0))


def _view(task: PageTask, frame: Frame, ink: Pixels, decoded: PageImage | None = None) -> View:
    def upright_image() -> PageImage:
        image = decoded or load_page(task, at_scan_resolution=False)
        lowres = None if image.lowres is None else frame.upright_pixels(image.lowres)
        return replace(image, highres=frame.upright_pixels(image.highres), lowres=lowres)

    def has_ink(rect: Rect) -> bool:
        left, top, right, bottom = (np.array(rect) * (ink.shape[::-1] * 2)).astype(int)
        return bool(ink[top : bottom + 1, left : right + 1].any())

    return View(upright_image, has_ink, task.options.skip_text_detection, task.options.recognize_math is not False)


def _finished(progress: Progress, answer: Answer, is_one_region: bool) -> Page:
    page, frame = progress.page, progress.frame
    if not answer.blocks:
        raise OcrmillError(
            "bad_model_output",
            "The page has ink, but the model's answer was empty or could not be parsed. "
            "Check --model-family, or try --engine embedded.",
        )
    placed = [(_merged([block for block, _ in answer.blocks]), None)] if is_one_region else answer.blocks
    frame.place(
        [(block, corners(rect or WHOLE_PAGE) * np.array(frame.upright_size, np.float32)) for block, rect in placed]
    )
    for block, _ in placed:
        block.text = _CONTROLS.sub("", block.text)
        block.formulas = [_CONTROLS.sub("", formula) for formula in block.formulas]
        for cell in block.cells:
            cell.text = _CONTROLS.sub("", cell.text)
    page.set_blocks([block for block, _ in placed])
    page.status = "ok"
    if not answer.is_whole:
        message = (
            "The model's answer was cut off, or looped, so text is missing. "
            "Give vLLM a larger --max-model-len, or read the page in parts."
        )
        page.status, page.error = "truncated", Notice(code="output_truncated", message=message)
    elif not page.text:
        page.status = "low_confidence"
        page.warn("unread_text", "The model saw only pictures here. If there is text, try --engine embedded.")
    elif page.confidence is not None and page.confidence < _LOW_CONFIDENCE:
        page.status = "low_confidence"
        page.warn("low_confidence", "The model was unsure of this page. Check it, or scan it again more finely.")
    return page


def _merged(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    text = "\n".join(block.text for block in blocks if block.text)
    formulas = [formula for block in blocks for formula in block.formulas]
    return Block(text=text, confidence=mean_confidence(blocks), formulas=formulas)
