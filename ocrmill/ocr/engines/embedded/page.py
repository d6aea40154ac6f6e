"""Reads one page with the embedded models. This runs in a worker."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from ocrmill.ocr import Page, PageTask, is_cjk
from ocrmill.ocr.decode.files import check_blank_page, load_page
from ocrmill.ocr.image import Frame, Ink, PageImage, Points, corners, turned
from ocrmill.ocr.layout.blocks import lay_out, one_block
from ocrmill.ocr.pdf_text.layer import TextLayer, read_text_layer
from ocrmill.ocr.quality.judge import judge_lines
from ocrmill.ocr.recognise.lines import text_lines
from ocrmill.ocr.recognise.ppocr.detection import Mapper, detect_lines
from ocrmill.ocr.recognise.ppocr.models import Models, load_models
from ocrmill.ocr.recognise.ppocr.recognition import RecognisedLine, glance, read_line
from ocrmill.ocr.recognise.way_up import find_way_up
from ocrmill.timing.stages import stage

_MIN_CONFIDENCE = 0.5  # Below this a line is noise, as in PP-OCR itself.
_MAX_MISSED_ROWS = 150


def warm_up(models_folder: Path | None) -> None:
    load_models(models_folder)


def read_page(models_folder: Path | None, task: PageTask, threads: int = 1) -> Page:
    """Reads one page. `threads` lends idle cores to this page. The result does not depend on it."""
    layer = read_text_layer(task) if task.use_text_layer and not task.options.skip_text_detection else None
    if layer and layer.is_complete:
        return layer.result(task.number)
    image = load_page(task)
    if layer:
        image.highres = layer.erased(image.highres)  # This leaves for OCR what the layer does not hold.
    with ThreadPoolExecutor(threads) as pool:
        page = _read_image(load_models(models_folder), task, image, layer, pool.map if threads > 1 else map)
    if page.status == "blank":
        check_blank_page(task)
    return page


def _read_image(models: Models, task: PageTask, image: PageImage, layer: TextLayer | None, each: Mapper) -> Page:
    pixels = image.highres
    page = image.blank_result(task.number, "embedded")
    with stage("detect"):
        ink = Ink.of(pixels)
        if ink.is_blank:
            return layer.result(task.number) if layer else page
        rows = ink.rows()
        if task.options.skip_text_detection and _is_one_line(ink):
            quads, missed = [_around_ink(ink)], []
        else:
            quads = detect_lines(models.detector, image, ink.glyph_size, each)
            missed = _not_covered(rows, quads, image.size)
        way_up = find_way_up(models, pixels, quads)
        frame = layer.frame if layer else Frame(image.size, (image.width, image.height), way_up.angle)

    with stage("recognise"):
        readings: list[RecognisedLine] = list(each(lambda q: read_line(models, pixels, turned(q, way_up.turns)), quads))
        # What the detector passed over is tried too, but kept only if it is plainly text.
        extra = each(
            lambda q: glance(models, pixels, turned(q, way_up.turns)),
            [] if way_up.turns % 2 else missed[:_MAX_MISSED_ROWS],
        )
        readings += [reading for reading in extra if reading.confidence > 0.9 and reading.evidence > 3]

    with stage("layout"):
        lines = [line for reading in _without_noise(readings) for line in text_lines(reading, frame)]
        if layer and not lines:
            return layer.result(task.number)
        lines += layer.lines if layer else []
        is_region = task.options.skip_text_detection
        page.set_blocks(one_block(lines, frame) if is_region else lay_out(lines, frame, pixels))
        page.rotation = 0 if way_up.is_vertical_writing else frame.rotation
        judge_lines(page, readings, rows, models.alphabet)
    return page


def _without_noise(readings: list[RecognisedLine]) -> list[RecognisedLine]:
    """Drops what is not text. Dust and ornaments read as a character or two, and tick boxes as a lone Chinese one."""
    kept = [r for r in readings if r.confidence >= (_MIN_CONFIDENCE if len(r.text) > 2 else 0.7)]
    if any(len(r.text) > 1 and any(map(is_cjk, r.text)) for r in kept):
        return kept
    if all(len(r.text) == 1 for r in kept):  # Nothing else on the page vouches for them.
        return [r for r in kept if r.text.isalnum() and r.confidence > 0.98]
    return [r for r in kept if not is_cjk(r.text[0])]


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


def _not_covered(rows: list[Points], quads: list[Points], size: tuple[int, int]) -> list[Points]:
    cell = max(1.0, math.sqrt(size[0] * size[1] / 500_000))
    covered = np.zeros((int(size[1] / cell) + 1, int(size[0] / cell) + 1), np.uint8)
    for quad in quads:
        cv2.fillConvexPoly(covered, (quad / cell).round().astype(np.int32), 1)

    def share_covered(row: Points) -> float:
        along = np.linspace((row[0] + row[3]) / 2, (row[1] + row[2]) / 2, 20) / cell
        x, y = along.clip(0, np.subtract(covered.shape[::-1], 1)).astype(int).T
        return float(covered[y, x].mean())

    return [row for row in rows if share_covered(row) < 0.1]
