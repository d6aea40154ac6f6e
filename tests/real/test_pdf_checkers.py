"""Our PDFs, as other programs see them."""

import shutil

import pytest
from PIL import Image, ImageCms

import ocrmill
from ocrmill.app.examples import EXAMPLES
from tests.support.documents import encoded, page_image, pdf_bytes, prose_image, scan_pdf, show_text, signed, text_pdf
from tests.support.pictures import KINDS, photo
from tests.support.results import exported, page_of
from tests.support.running import ocrmill as run_ocrmill
from tests.support.viewers import missed_pairs, pairs_of, verapdf_verdicts

pytestmark = [pytest.mark.real, pytest.mark.timeout(300)]


def test_verapdf_passes_the_pdfa_of_every_kind_of_scan(needs, saved, tmp_path):
    needs.variable("TEST_VERAPDF")
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    scans = {name: make() for name, (make, _) in KINDS.items()} | {
        "with a profile": encoded(photo(), "JPEG", icc_profile=profile),
        "16 bits": encoded(page_image().convert("I;16")),
        "two pages, one turned": (EXAMPLES / "fax.tiff").read_bytes(),
        "scanned": pdf_bytes(scan_pdf(page_image())),
        "read before": pdf_bytes(scan_pdf(page_image(), after="3 Tr " + show_text("a guess"))),
        "signed": pdf_bytes(signed(scan_pdf(page_image()))),
    }
    for name, content in scans.items():
        saved(content, f"in/{name}")
    run_ocrmill("ocr", tmp_path / "in", "--out", tmp_path / "out", "--format", "pdf", "--pdfa", "--upright", check=True)
    saved(pdf_bytes(text_pdf(["No font is embedded"])), "out/plain.pdf")
    assert verapdf_verdicts(tmp_path / "out") == {f"{name}.pdf": True for name in scans} | {"plain.pdf": False}


def test_three_viewers_find_every_pair_of_words(needs, saved):
    needs.variable("TEST_NODE_PACKAGES"), needs(shutil.which("pdftotext"), "pdftotext")
    with ocrmill.Mill(workers=1) as mill:
        for degrees in (0, 1.5, -3, 90, 180, 270):
            scan = prose_image().rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
            document = mill.ocr(scan)
            missed = missed_pairs(saved(mill.export(document, "pdf", scan), "searchable.pdf"), document.pages)
            assert len(pairs_of(document.pages[0])) > 30 and not any(missed.values()), (degrees, missed)


def test_a_label_and_its_value_far_apart_are_a_phrase(needs, saved):
    needs.variable("TEST_NODE_PACKAGES"), needs(shutil.which("pdftotext"), "pdftotext")

    def word(text, left, top):
        right, bottom = left + 80, top + 20
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        return ocrmill.Word(text=text, bbox=(left, top, right, bottom), polygon=corners)

    lines = []
    for row, (label, value) in enumerate([("Wheat", "12.00"), ("Barley", "9.50"), ("Total", "21.50")]):
        first, last = word(label, 20, 30 * row), word(value, 600, 30 * row)
        outline = [first.polygon[0], *last.polygon[1:3], first.polygon[3]]
        lines.append(ocrmill.Line(text=f"{label} {value}", words=[first, last], polygon=outline))
    page = page_of(ocrmill.Block(text="\n".join(line.text for line in lines), lines=lines))
    searchable = saved(exported("pdf", page, path=saved(encoded(page_image()))), "searchable.pdf")
    assert len(pairs_of(page)) == 3 and not any(missed_pairs(searchable, [page]).values())
