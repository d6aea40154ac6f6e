"""Searchable PDFs of real files: whether their phrases are found, their size, PDF/A, and signatures."""

import argparse
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pikepdf
from PIL import Image

import ocrmill
from scripts.benchmarks.measuring import absolute, report, run_trials
from tests.support.running import ocrmill as run_ocrmill
from tests.support.viewers import missed_pairs, pairs_of, verapdf_verdicts

PROSE = ("book_", "magazine_")


def converted(files: list[Path], out: Path, *flags: str) -> Iterator[tuple[Path, ocrmill.Document, Path]]:
    run_ocrmill("ocr", *files, "--out", out, "--format", "json,pdf", *flags)
    for file in files:
        if (result := out / f"{file.name}.json").exists():
            yield file, ocrmill.Document.model_validate_json(result.read_bytes()), out / f"{file.name}.pdf"


def documents_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix not in (".txt", ".jsonl"))


def phrases(scratch: Path, given: argparse.Namespace) -> None:
    """pairs of neighbouring words that each viewer misses, on the Latin pages"""
    files = [path for path in documents_in(given.corpus / "pages") if not path.name.startswith(("cjk_", "other_"))]
    counts = {"books and magazines": Counter[str](), "forms, papers, receipts and tables": Counter[str]()}
    for file, document, pdf in converted(files, scratch):
        missed = {viewer: len(pairs) for viewer, pairs in missed_pairs(pdf, document.pages).items()}
        kind = list(counts.values())[not file.name.startswith(PROSE)]
        kind.update(scans=1, pairs=len(pairs_of(document.pages[0])), **missed)
    for name, count in counts.items():
        report(f"{name}: {dict(count)}")


def sizes(scratch: Path, given: argparse.Namespace) -> None:
    """the PDF over its image, whole and less its text and font"""
    kinds = (".tif", ".tiff", ".jp2", ".webp", ".heic")
    files = [path for folder in ("pages", "files", "documents") for path in documents_in(given.corpus / folder)]
    Image.open(given.corpus / "pages/book_nubis_17b9_1886_2.jpg").save(
        jpeg_tiff := scratch / "jpeg.tif", compression="jpeg"
    )
    for file, _, pdf in converted([*(path for path in files if path.suffix in kinds), jpeg_tiff], scratch / "out"):
        with pikepdf.open(pdf) as opened:
            for page in opened.pages:
                page.Contents = page.Contents[-1]
                del page.Resources.Font
            opened.save(bare := scratch / "bare.pdf")
        whole, without_text = (path.stat().st_size / file.stat().st_size for path in (pdf, bare))
        report(f"{file.name}: {whole:.2f}, {without_text:.2f}")


def pdfa(scratch: Path, given: argparse.Namespace) -> None:
    """veraPDF's verdict on each PDF/A, and the files that got none"""
    files = documents_in(given.corpus / "files")
    list(converted(files, scratch, "--pdfa", "--upright"))
    verdicts = verapdf_verdicts(scratch)
    report(f"{sum(verdicts.values())} of {len(verdicts)} pass")
    report(f"refused: {', '.join(file.name for file in files if f'{file.name}.pdf' not in verdicts)}")


def signatures(scratch: Path, given: argparse.Namespace) -> None:
    """what pdfsig says of each copy"""
    for file, _, pdf in converted(sorted(given.corpus.glob("documents/signed-*.pdf")), scratch):
        lines = subprocess.run(["pdfsig", pdf], capture_output=True, text=True).stdout.splitlines()
        verdict = next(line for line in lines if "Signature Validation" in line or "not contain" in line)
        report(f"{file.name}: {'the same bytes' if pdf.read_bytes() == file.read_bytes() else 'changed'}; {verdict}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=absolute)
    run_trials(parser, phrases, sizes, pdfa, signatures)
