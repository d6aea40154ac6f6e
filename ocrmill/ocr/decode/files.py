"""The two things asked of any file: what its headers say, and one page's pixels."""

import math
from contextlib import nullcontext, suppress

from pypdfium2 import PdfiumError

from ocrmill.ocr import InspectedFile, Limits, OcrmillError, PageTask, Source, too_large
from ocrmill.ocr.decode.images import inspect_image, load_image, shown_size
from ocrmill.ocr.decode.pdfs import is_cut_short, opened_page, opened_pdf, refuse_dynamic_form, render_page
from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.image import PageImage
from ocrmill.timing.stages import stage


def inspect_file(source: Source, limits: Limits) -> InspectedFile:
    """Checks the type and the limits from the headers alone."""
    kind = file_type(source.path)
    if source.path.stat().st_size > limits.file_bytes:
        raise too_large(limits.file_bytes)
    if kind == "PDF":
        with opened_pdf(source) as document:
            refuse_dynamic_form(document)
            if document.count_attachments():
                from ocrmill.ocr.decode.pdf_damage import refuse_portfolio  # It brings in pikepdf.

                refuse_portfolio(source)
            inspected = InspectedFile(len(document), None)
    else:
        inspected = inspect_image(source.path, kind, limits)
    if inspected.page_count > limits.pages:
        raise OcrmillError(
            "too_many_pages", f"The file has more than {limits.pages} pages. Split it, or raise --max-pages."
        )
    if source.highres_path is None:
        return inspected

    twin = inspect_file(Source(source.highres_path), limits)
    if inspected.pixels is None or twin.pixels is None or inspected.page_count != twin.page_count:
        raise OcrmillError(
            "pair_mismatch", "A pair must be two images with the same number of pages. Send a PDF alone."
        )
    _check_same_shape(*(shown_size(path, file_type(path), 1, limits) for path in source.paths))
    return twin


def page_sizes(source: Source, limits: Limits) -> list[tuple[float, float] | None]:
    """Gives each page's size as shown, in pixels or points, or None for a page that is damaged."""
    kind, count = file_type(source.path), inspect_file(source, limits).page_count
    sizes: list[tuple[float, float] | None] = [None] * count
    with opened_pdf(source) if kind == "PDF" else nullcontext() as document:
        for index in range(count):
            with suppress(OcrmillError, PdfiumError):
                sizes[index] = (
                    document.get_page_size(index) if document else shown_size(source.path, kind, index + 1, limits)
                )
    return sizes


def load_page(task: PageTask, at_scan_resolution: bool = True) -> PageImage:
    source = task.source
    with stage("render"):
        kind = file_type(source.path)
        if kind == "PDF":
            with opened_page(source, task.number) as page:
                return render_page(page, at_scan_resolution)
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
