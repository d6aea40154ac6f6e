import re
from typing import NamedTuple

from tests.support.running import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


class CodeBlock(NamedTuple):
    language: str
    code: str
    is_run: bool


def code_blocks(page):
    """A block is run unless a comment above it says why not."""
    found = re.findall(r"(<!-- not run: .+ -->\n)?```(sh|python)\n((?s:.*?))```", page.read_text("utf-8"))
    return [CodeBlock(language, code, not excuse) for excuse, language, code in found]
