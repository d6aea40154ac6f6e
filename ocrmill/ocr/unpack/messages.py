"""What a message of either kind gives: its head and its body as the first part, and then its attachments."""

import base64
import re
from collections.abc import Iterator, Mapping

from ocrmill.ocr import LIST_MARKER, Block, OcrmillError
from ocrmill.ocr.contents import Problem
from ocrmill.ocr.decode.typeset import Grid
from ocrmill.ocr.unpack.extraction import Extraction
from ocrmill.ocr.unpack.html_body import html_blocks, without_controls

SHOWN_FIELDS = ("From", "Date", "To", "Cc")

_WRAPPED_LENGTH = 60  # A mail program has broken a line that is this long. The writer ended a shorter one.
_EMBEDDED_PICTURE = re.compile(r"""\bsrc\s*=\s*["']?data:image/(\w+);base64,([\w+/=\s]+)""", re.I)
_UNDECODED = (
    "undecodable_text",
    "Some of the message is not in the charset that it names, and shows as \ufffd. Save it again from a mail program.",
)


def add_message(
    found: Extraction, folder: str, subject: str, fields: Mapping[str, str], bodies: list[tuple[str, bool]]
) -> None:
    """`bodies` are texts, each with whether it is HTML. `folder` goes before the names of the parts."""
    head = [Block(label="title", text=_on_one_line(subject), level=1)]
    head += [Block(text=f"{name}: {text}") for name in SHOWN_FIELDS if (text := _on_one_line(fields.get(name, "")))]
    items: list[Block | Grid] = [block for block in head if block.text]
    for text, is_html in bodies:
        items += html_blocks(text) if is_html else _plain_blocks(text)
    texts = subject, *fields.values(), *(text for text, _ in bodies)
    warnings: list[Problem] = [_UNDECODED] if any("\ufffd" in text for text in texts) else []
    found.add_text(found.unique(f"{folder}message"), [items], warnings)
    for picture in (match for text, is_html in bodies if is_html for match in _EMBEDDED_PICTURE.finditer(text)):
        name = f"{folder}image.{picture[1].lower()}"
        try:
            found.add_bytes(name, base64.b64decode(picture[2] + "=="))
        except ValueError:
            found.add_failure(name, OcrmillError("unreadable", "It is damaged. Save the message again."))


def _on_one_line(text: str) -> str:
    return " ".join(without_controls(text).split())


def _plain_blocks(text: str) -> Iterator[Block]:
    """Makes a paragraph of the lines that run on. Any other line stands alone, as an address or a table needs."""
    lines: list[str] = []
    for line in (*without_controls(text).expandtabs().splitlines(), ""):
        line = line.strip()
        stands_alone = not line or line.startswith(">") or "   " in line or LIST_MARKER.match(line)
        if lines and (stands_alone or len(lines[-1]) < _WRAPPED_LENGTH or "   " in lines[-1]):
            yield Block(label="list_item" if LIST_MARKER.match(lines[0]) else "text", text="\n".join(lines))
            lines = []
        lines += [line] if line else []
