"""The stages that read one page on the CPU, in their order. This runs in a worker."""

from pathlib import Path

from ocrmill.ocr import Notice, Page, PageTask, trace
from ocrmill.ocr.analyse.barcodes import find_barcodes
from ocrmill.ocr.analyse.page import Analysis, analyse
from ocrmill.ocr.analyse.redactions import without_bars
from ocrmill.ocr.assemble.blocks import assemble
from ocrmill.ocr.decode.files import check_page_is_whole, load_page
from ocrmill.ocr.languages import parse_lang
from ocrmill.ocr.networks.ppocr.models import load_models
from ocrmill.ocr.networks.threads import using_threads
from ocrmill.ocr.regions.page import find_regions
from ocrmill.ocr.text.baselines import measure_descents
from ocrmill.ocr.text.drawn_marks import with_drawn_marks
from ocrmill.ocr.text.lines import PageText, TextLine
from ocrmill.ocr.text.ocr.noise import without_icons
from ocrmill.ocr.text.ocr.reader import LineReader
from ocrmill.ocr.text.ocr.rereading import read_again
from ocrmill.ocr.text.ocr.turned_parts import with_parts_turned
from ocrmill.ocr.text.ocr.words import into_words
from ocrmill.ocr.text.pdf_layer.layer import TextLayer, opened_text_layer
from ocrmill.ocr.verify.judge import Findings, judge
from ocrmill.ocr.verify.layer_check import check_layer
from ocrmill.ocr.verify.layout_check import guesses_in
from ocrmill.ocr.verify.ocr_check import check_ocr, unexplained_lines


def warm_up(models_folder: Path | None) -> None:
    load_models(models_folder)


def read_page(models_folder: Path | None, task: PageTask, threads: int = 1) -> Page:
    """Reads one page. `threads` lends idle cores to this page. The result does not depend on it."""
    reader = LineReader(load_models(models_folder), parse_lang(task.options.lang or ""))
    is_one_region = task.options.skip_text_detection
    with trace.recording(task, "embedded"), using_threads(threads), opened_text_layer(task, reader.models) as layer:
        layer, findings = check_layer(reader, layer)
        image = layer.image if layer else load_page(task)
        analysis = layer.analyse_remainder(reader.models) if layer else analyse(reader.models, image, is_one_region)
        lines, ocr_findings = _ocr(reader, without_bars(analysis)) if analysis else ([], Findings())
        if layer and analysis and not len(analysis.components):
            lines = without_icons(lines, layer.text.lines)
        page = image.blank_result(task.number, "text_layer" if layer and not lines else "embedded")
        page.barcodes = [] if is_one_region else layer.barcodes if layer else find_barcodes(image)
        guesses: list[Notice] = []
        if text := _all_text(layer, analysis, lines):
            layout = find_regions(with_drawn_marks(text), is_one_region)
            page.set_blocks(assemble(layout, text.bookmarks))
            guesses += guesses_in(layout)
            is_vertical = any(source and source.is_vertical_writing for source in (layer, analysis))
            page.rotation = 0 if is_vertical else text.frame.rotation
        findings += ocr_findings
        page.recognisers = reader.installed() | {script: [] for script in findings.lacking}
        judge(page, findings)
        page.warnings += guesses  # The doubts come first, since they explain the status.
        check_page_is_whole(task, is_blank=page.status == "blank")
        return page


def _ocr(reader: LineReader, analysis: Analysis) -> tuple[list[TextLine], Findings]:
    """Reads a picture. The check sends back once the places that the first reading does not explain."""
    lines = reader.read_page(analysis)
    crops = unexplained_lines(reader.models, analysis, lines)
    lines = read_again(reader, lines, crops)
    lines = with_parts_turned(reader.models, analysis, lines)
    text, lines = into_words(reader, analysis, lines)
    if not analysis.is_vertical_writing:
        measure_descents(text, analysis.pixels, analysis.frame)
    return text, check_ocr(reader, analysis, crops, lines, text)


def _all_text(layer: TextLayer | None, analysis: Analysis | None, read: list[TextLine]) -> PageText | None:
    """Joins the PDF's own text with what was read from the picture."""
    if not analysis or (layer and not read):
        return layer.text if layer else None
    own, bookmarks = (layer.text.lines, layer.bookmarks) if layer else ([], ())
    return PageText(read + own, analysis.frame, analysis.pixels, bookmarks)
