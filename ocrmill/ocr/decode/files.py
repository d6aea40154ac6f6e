"""The two things asked of any file: what its headers say, and one page's pixels."""

import math
from contextlib import ExitStack, suppress

from pypdfium2 import PdfiumError

from ocrmill.ocr import InspectedFile, Limits, OcrmillError, PageTask, Source, check_page_count, too_large
from ocrmill.ocr.decode.images import inspect_image, load_image, shown_size
from ocrmill.ocr.decode.pdf_notes import unshown_content
from ocrmill.ocr.decode.pdfs import is_cut_short, opened_page, opened_pdf, refuse_dynamic_form, render_page
from ocrmill.ocr.decode.sniff import PACKED_TYPES, file_type
from ocrmill.ocr.decode.typeset import typeset_page
from ocrmill.ocr.decode.typeset_pictures import render_typeset_page
from ocrmill.ocr.image import PageImage
from ocrmill.timing.stages import stage


def inspect_file(source: Source, limits: Limits) -> InspectedFile | None:
    """Checks the type and the limits from the headers alone. Gives None for a file that must first be unpacked."""
    inspected = _inspect(source, limits)
    if source.highres_path is None:
        return inspected
    twin = _inspect(Source(source.highres_path), limits)
    if not (inspected and twin and inspected.pixels and twin.pixels and inspected.page_count == twin.page_count):
        raise OcrmillError(
            "pair_mismatch", "A pair must be two images with the same number of pages. Send any other file alone."
        )
    _check_same_shape(*(shown_size(path, file_type(path), 1, limits) for path in source.paths))
    return twin


def _inspect(source: Source, limits: Limits) -> InspectedFile | None:
    kind = file_type(source.path)
    if source.path.stat().st_size > limits.file_bytes:
        raise too_large(limits.file_bytes)
    if kind in PACKED_TYPES:
        return None
    if kind == "PDF":
        with opened_pdf(source) as document:
            refuse_dynamic_form(document)
            if document.count_attachments():
                from ocrmill.ocr.decode.pdf_damage import is_portfolio  # It brings in pikepdf.

                if is_portfolio(source):
                    return None
            inspected = InspectedFile(len(document), None)
    else:
        inspected = inspect_image(source.path, kind, limits)
    check_page_count(inspected.page_count, limits)
    return inspected


def page_sizes(source: Source, page_count: int, limits: Limits) -> list[tuple[float, float] | None]:
    """Gives each page's size as shown, in pixels or points, or None for a page that is damaged or typeset."""
    sizes: list[tuple[float, float] | None] = [None] * page_count
    with ExitStack() as opened:
        last = document = None
        for index in range(page_count):
            with suppress(OcrmillError, PdfiumError):
                own, number = source.locate(index + 1)
                kind = file_type(own.path)
                if own != last:
                    opened.close()
                    last, document = own, opened.enter_context(opened_pdf(own)) if kind == "PDF" else None
                sizes[index] = (
                    document.get_page_size(number - 1) if document else shown_size(own.path, kind, number, limits)
                )
    return sizes


def load_page(task: PageTask, at_scan_resolution: bool = True) -> PageImage:
    task = task.located()
    source = task.source
    with stage("render"):
        if source.is_typeset:
            return render_typeset_page(typeset_page(source.path, task.number))
        kind = file_type(source.path)
        if kind == "PDF":
            with opened_page(source, task.number) as page:
                image = render_page(page, at_scan_resolution)
                image.warnings.extend(unshown_content(page, task))
                return image
        image = load_image(source.path, kind, task.number, task.limits)
        if source.highres_path is None:
            return image
        twin = load_image(source.highres_path, file_type(source.highres_path), task.number, task.limits)
        _check_same_shape((image.width, image.height), (twin.width, twin.height))
        low, high = sorted((image, twin), key=lambda half: half.width)  # The caller may have swapped them.
        high.lowres = low.highres
        return high


def check_page_is_whole(task: PageTask, is_blank: bool) -> None:
    """Raises for a PDF page that PDFium drew without a damaged or lost part. Only suspects are looked at."""
    path = task.source.path
    if file_type(path) == "PDF" and (is_blank or is_cut_short(path)):
        from ocrmill.ocr.decode.pdf_damage import check_objects  # It brings in pikepdf, which is slow to import.

        check_objects(task.source, task.number)


def _check_same_shape(one: tuple[int, int], other: tuple[int, int]) -> None:
    small, large = sorted((one, other), key=math.prod)
    long_side = int(large[1] > large[0])
    expected_short_side = large[1 - long_side] * small[long_side] / large[long_side]
    if not math.isclose(small[1 - long_side], expected_short_side, rel_tol=0.02, abs_tol=1.5):
        raise OcrmillError(
            "pair_mismatch",
            f"The two images differ in shape ({one[0]} x {one[1]} and {other[0]} x {other[1]}). "
            "Send the same page at two resolutions, or one image alone.",
        )
