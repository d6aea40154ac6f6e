"""Stacks with separator sheets, large zips and a zip bomb."""

import argparse
import json
import os
import random
import resource
import shlex
import subprocess
import time
import zipfile
from pathlib import Path

import numpy as np
import pypdfium2
from PIL import Image, ImageDraw, ImageFont

from ocrmill.ocr.analyse.barcodes import find_barcodes
from ocrmill.ocr.image import PageImage
from scripts.benchmarks.measuring import PeakMemory, report, run_trials
from tests.support.barcodes import FORMATS, code_image, scanned, separator_sheet
from tests.support.documents import SENTENCE, encoded, page_image
from tests.support.running import OCRMILL, ocrmill, process, server_process

A4 = 1654, 2339  # At 200 dpi.


def _letter(heading: str) -> Image.Image:
    page = Image.new("L", A4, 255)
    text = "\n".join([heading, *[SENTENCE] * 4])
    ImageDraw.Draw(page).multiline_text((250, 350), text, 0, ImageFont.load_default(34), spacing=30)
    return page


def codes(_: Path, given: argparse.Namespace) -> None:
    """400 codes of eight formats on scans that are skewed by up to 6 degrees, half of them upside down"""
    right = wrong = 0
    for seed in range(given.seed, given.seed + 400):
        chance, format = random.Random(seed), FORMATS[seed % len(FORMATS)]
        value = {"EAN13": "4006381333931", "ITF": "12345678901231"}.get(format, f"ASN{seed:05}")
        is_linear = format in FORMATS[:4]
        module = chance.uniform(2, 6) if is_linear or format == "PDF417" else chance.uniform(3, 12)
        code = code_image(value, format, module, chance.randint(50, 250) if is_linear else None)
        code, page = code.rotate(chance.choice([0, 0, 90]), expand=True), _letter("Invoice")
        page.paste(code, (chance.randint(150, 1500 - code.width), chance.randint(800, 2200 - code.height)))
        found = [code.text for code in find_barcodes(PageImage(np.asarray(scanned(page, seed)), *A4))]
        right, wrong = right + (value in found), wrong + len(found) - (value in found)
    report(f"{right} were read, and there were {wrong} other readings")


def stack(scratch: Path, given: argparse.Namespace) -> None:
    """a PDF of 200 scanned pages in 40 documents, with sheets that are skewed and upside down, to PDF/A files"""
    chance, path = random.Random(given.seed), scratch / "stack.pdf"
    cuts = [0, *sorted(chance.sample(range(1, 200), 39)), 200]
    lengths = np.diff(cuts).tolist()
    for document, length in enumerate(lengths, 1):
        pages = [separator_sheet(chance.getrandbits(32))] * (document > 1)
        headings = (f"Document {document} page {page + 1}" for page in range(length))
        pages += [scanned(_letter(text), chance.getrandbits(32), 2, may_turn=False) for text in headings]
        pages[0].save(path, append=path.exists(), save_all=True, append_images=pages[1:], resolution=200)
    flags = "--separator", "PATCHT", "--split", "--format", "pdf", "--pdfa"
    ocrmill("ocr", path, "--out", scratch / "out", *flags, check=True)
    files, right = sorted((scratch / "out/stack.pdf").iterdir(), key=lambda file: int(file.stem)), 0
    for document, (file, length) in enumerate(zip(files, lengths, strict=False), 1):
        texts = [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(file)]
        right += [text.split("\r")[0].strip() for text in texts] == [
            f"Document {document} page {n + 1}" for n in range(length)
        ]
    report(f"{len(files)} files, of which {right} have just their own pages, in order")
    if verapdf := os.environ.get("TEST_VERAPDF"):
        verdicts = subprocess.run([*shlex.split(verapdf), "-f", "2b", "--format", "text", *files], capture_output=True)
        report(f"veraPDF passes {verdicts.stdout.count(b'PASS')}")


def zips(scratch: Path, _: argparse.Namespace) -> None:
    """a zip of 200 small scans and one of 2,000, to text, JSON and Markdown"""
    figures = []
    for count in (200, 2000):
        with zipfile.ZipFile(path := scratch / f"{count}.zip", "w") as archive:
            for number in range(count):
                archive.writestr(
                    f"{number}.jpg", encoded(scanned(page_image(f"Receipt number {number}"), number, 2), "JPEG")
                )
        before, command = (
            _cpu_of_children(),
            [*OCRMILL, "ocr", path, "--out", scratch / "out", "--format", "txt,json,md"],
        )
        with process(command, stderr=subprocess.DEVNULL) as run, PeakMemory(run.pid) as peak:
            assert run.wait() == 0
        pages = json.loads((scratch / f"out/{count}.zip.json").read_text())["pages"]
        assert [page["part"] for page in pages] == [f"{number}.jpg" for number in range(count)]
        figures.append((_cpu_of_children() - before, peak.parent, peak.total))
    for name, unit, (small, large) in zip(
        ("CPU", "the parent", "all memory"), ("s", "MB", "MB"), zip(*figures, strict=True), strict=True
    ):
        report(f"{name}: {large / small:.2f} times {small:.0f} {unit}")


def _cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def bomb(scratch: Path, _: argparse.Namespace) -> None:
    """a zip that unpacks to 10 GB, sent to a server whose processes may each have 1 GB of data"""
    with (
        zipfile.ZipFile(scratch / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("scan.png", "w", force_zip64=True) as member,
    ):
        member.write(encoded(page_image()))
        for _ in range(10 * 1024):
            member.write(bytes(2**20))

    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    with server_process(scratch / "data", "--workers", 1, preexec_fn=cap) as http:
        for route in ("/ocr", "/jobs"):
            content, started = (scratch / "bomb.zip").read_bytes(), time.perf_counter()
            reply = http.post(route, files={"file": content})
            seconds = time.perf_counter() - started
            report(f"{route}: {reply.status_code} after {seconds:.2f} s. {reply.json()['error']['message']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=9000)
    run_trials(parser, codes, stack, zips, bomb)
