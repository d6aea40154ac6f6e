"""What three viewers and veraPDF make of a PDF. TEST_NODE_PACKAGES names a folder that has pdfjs-dist."""

import json
import os
import re
import shlex
import subprocess
from itertools import pairwise

import pypdfium2 as pdfium

# pdf.js searches the text of these items, with each line's end as a space.
_PDFJS = """
const { getDocument } = await import("pdfjs-dist/legacy/build/pdf.mjs");
const pdf = await getDocument({ url: process.argv[1], verbosity: 0 }).promise;
const pages = [];
for (let number = 1; number <= pdf.numPages; number++) {
  const { items } = await (await pdf.getPage(number)).getTextContent({ disableNormalization: true });
  pages.push(items.map((item) => item.str + (item.hasEOL ? " " : "")).join(""));
}
console.log(JSON.stringify(pages));
"""


def _output(*command, **options):
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, **options).stdout


def pairs_of(page):
    """Each two neighbouring words of a line. Viewers drop a hyphen at its end, to join the word with its rest."""
    lines = (re.sub(r"(?<=\w)-$", "", line.text) for block in page.blocks for line in block.lines)
    return [" ".join(pair) for line in lines for pair in pairwise(line.split())]


def missed_pairs(path, pages):
    """By viewer."""
    document = pdfium.PdfDocument(path)
    texts = {
        "pdftotext": _output("pdftotext", path, "-").split("\f"),
        "pdf.js": json.loads(
            _output("node", "--input-type=module", "-e", _PDFJS, path, cwd=os.environ["TEST_NODE_PACKAGES"])
        ),
    }
    missed = {"PDFium": [], "pdftotext": [], "pdf.js": []}
    for page in pages:
        searchable = document[page.number - 1].get_textpage()
        missed["PDFium"] += [pair for pair in pairs_of(page) if not searchable.search(pair).get_next()]
        for viewer, text in texts.items():
            spaced = " ".join(text[page.number - 1].split())
            missed[viewer] += [pair for pair in pairs_of(page) if pair not in spaced]
    return missed


def verapdf_verdicts(folder):
    """By file name, whether each PDF of the folder is PDF/A-2b. TEST_VERAPDF is the command."""
    command = [*shlex.split(os.environ["TEST_VERAPDF"]), "--flavour", "2b", "--format", "text", folder]
    lines = subprocess.run(command, capture_output=True, encoding="utf-8").stdout.splitlines()
    found = (re.fullmatch(r"(PASS|FAIL|ERROR) .*/(.+\.pdf)\b.*", line) for line in lines)
    return {match[2]: match[1] == "PASS" for match in found if match}
