"""Reads one page with the embedded models. This runs in a worker."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from ocrmill.ocr import Page, PageTask
from ocrmill.ocr.decode.files import check_page_is_whole, load_page
from ocrmill.ocr.direction import is_right_to_left
from ocrmill.ocr.engines.embedded.retry import read_left_over
from ocrmill.ocr.engines.embedded.sheet import Sheet, detect_at_a_fitting_scale, prepared, set_upright
from ocrmill.ocr.image import Frame, Ink, PageImage, Points, Rect, bounds, corners, turned
from ocrmill.ocr.image.tick_boxes import TickBox
from ocrmill.ocr.languages import parse_lang
from ocrmill.ocr.layout.blocks import lay_out, one_block
from ocrmill.ocr.layout.lines import TextLine, TextWord, with_word
from ocrmill.ocr.pdf_text.layer import TextLayer, opened_text_layer
from ocrmill.ocr.quality.judge import Findings, judge
from ocrmill.ocr.quality.layer_check import has_wrong_unicode
from ocrmill.ocr.quality.layer_scripts import wrong_scripts
from ocrmill.ocr.quality.scripts import layer_findings, script_findings
from ocrmill.ocr.quality.second_look import is_blank, may_hold_writing
from ocrmill.ocr.quality.unknown_glyphs import mend_words
from ocrmill.ocr.quality.writing import ANY_LINE
from ocrmill.ocr.recognise.exponents import with_exponents
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.lines import text_lines
from ocrmill.ocr.recognise.noise import is_a_reflection, without_noise
from ocrmill.ocr.recognise.ppocr.detection import Mapper
from ocrmill.ocr.recognise.ppocr.models import load_models
from ocrmill.ocr.recognise.reader import LineReader
from ocrmill.ocr.recognise.tick_boxes import read_tick_boxes
from ocrmill.ocr.recognise.way_up import find_way_up
from ocrmill.timing.stages import stage


def warm_up(models_folder: Path | None) -> None:
    load_models(models_folder)


def read_page(models_folder: Path | None, task: PageTask, threads: int = 1) -> Page:
    """Reads one page. `threads` lends idle cores to this page. The result does not depend on it."""
    reader = LineReader(load_models(models_folder), parse_lang(task.options.lang or ""))
    may_use_layer = task.use_text_layer and not task.options.skip_text_detection
    with ExitStack() as opened:
        each: Mapper = opened.enter_context(ThreadPoolExecutor(threads)).map if threads > 1 else map
        layer = opened.enter_context(opened_text_layer(task)) if may_use_layer else None
        from_layer = _read_layer(reader, task, layer, each) if layer else None
        page, findings = from_layer or _read_image(reader, task, load_page(task), None, each)
    page.recognisers = reader.installed() | {script: [] for script in findings.lacking}
    judge(page, findings)
    check_page_is_whole(task, is_blank=page.status == "blank")
    return page


def _read_layer(reader: LineReader, task: PageTask, layer: TextLayer, each: Mapper) -> tuple[Page, Findings] | None:
    """Takes the PDF's own text, and reads what its pictures add. Returns None if that text is not what shows."""
    with stage("check"):
        if has_wrong_unicode(reader, layer):
            return None
        findings = mend_words(reader, layer)
        wrong = wrong_scripts(reader, layer)
        if any(map(reader.likeliest_for, wrong)):
            return None
        findings += layer_findings(wrong, layer.frame)  # Faulty text is still better than none.
        is_whole = not (layer.drawing.may_show_letters and may_hold_writing(layer.remainder(fine=False)))
    if is_whole:
        return layer.result(task.number), findings
    with stage("render"):
        image = PageImage(layer.remainder(fine=True), *layer.frame.shown, dpi=round(layer.scale * 72, 1))
    page, more = _read_image(reader, task, image, layer, each)
    return page, findings + more


def _read_image(
    reader: LineReader, task: PageTask, image: PageImage, layer: TextLayer | None, each: Mapper
) -> tuple[Page, Findings]:
    page, is_region = image.blank_result(task.number, "embedded"), task.options.skip_text_detection
    models = reader.models
    with stage("detect"):
        sheet = Sheet.of(image.highres, layer.frame if layer else Frame(image.size, (image.width, image.height)))
        if is_blank(models.detector, sheet.pixels, sheet.ink, sheet.writing):
            return layer.result(task.number) if layer else page, Findings()
        if layer:  # The page's own text has settled which way is up.
            quads = detect_at_a_fitting_scale(models, sheet, image, each).quads
            sheet.quads = [turned(quad, layer.frame.rotation // 90) for quad in quads]
        elif is_region and _is_one_line(sheet.ink):
            quads = [_around_ink(sheet.ink)]
            sheet = set_upright(sheet, quads, find_way_up(models, sheet.pixels, quads))
        else:
            sheet = prepared(models, sheet, image, each)

    with stage("recognise"):
        reader.is_photograph = sheet.frame.warp is not None
        recognised = reader.read_all(sheet.pixels, sheet.quads, each)
        recognised = read_left_over(reader, sheet, recognised, each)
        recognised, tick_boxes = read_tick_boxes(reader, sheet.pixels, recognised)

    with stage("layout"):
        own_lines = layer.lines if layer else []
        own_text = [bounds(sheet.frame.from_upright(corners(line.rect))) for line in own_lines]
        reflections = [line.quad for line in recognised if is_a_reflection(line, own_text)]
        recognised = [line for line in recognised if not is_a_reflection(line, own_text)]
        kept = [with_exponents(line, sheet.pixels) for line in without_noise(recognised)]
        lines = _text_lines(kept, tick_boxes, sheet)
        outlines = np.array([word.outline for line in lines for word in line.words]).reshape(-1, 4, 2)
        if layer and not lines:
            page = layer.result(task.number)
        else:
            lines += own_lines
            frame, bookmarks = sheet.frame, layer.bookmarks if layer else ()
            page.set_blocks(one_block(lines, frame) if is_region else lay_out(lines, frame, sheet.pixels, bookmarks))
            page.rotation = 0 if sheet.is_vertical_writing else sheet.frame.rotation

    with stage("check"):
        is_read = sheet.writing.within([*sheet.frame.from_upright(outlines), *reflections], ANY_LINE)
        unread = sheet.writing.left_over(is_read).inside_lines(sheet.quads)
        return page, Findings.of_lines(unread, recognised, sheet.frame) + script_findings(
            reader, recognised, sheet.frame
        )


def _text_lines(recognised: list[RecognisedLine], tick_boxes: list[TickBox], sheet: Sheet) -> list[TextLine]:
    runs_left = is_right_to_left(" ".join(line.text for line in recognised))
    lines = [line for one in recognised for line in text_lines(one, sheet.frame, runs_left)]
    lines += [TextLine([_word(letter, rect, sheet.frame)]) for letter, rect in sheet.initials]
    for box in tick_boxes:
        lines = with_word(lines, _word(box.text, box.rect, sheet.frame))
    return lines


def _word(text: str, rect: Rect, frame: Frame) -> TextWord:
    return TextWord(text, bounds(frame.to_upright(corners(rect))))


def _is_one_line(ink: Ink) -> bool:
    glyphs = ink.glyphs
    if not len(glyphs):
        return True
    return bool((glyphs[:, 1] + glyphs[:, 3]).max() - glyphs[:, 1].min() < 1.7 * np.percentile(glyphs[:, 3], 90))


def _around_ink(ink: Ink) -> Points:
    left, top, width, height = cv2.boundingRect(ink.mask)
    margin = 0.2 * height
    rect = np.array([left - margin, top - margin, left + width + margin, top + height + margin])
    left, top, right, bottom = rect.clip(0, np.tile(ink.mask.shape[::-1], 2)) / ink.scale
    return corners((left, top, right, bottom))
