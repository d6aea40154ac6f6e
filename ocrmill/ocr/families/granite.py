"""granite-docling, which answers in DocTags."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ocrmill.ocr import TICKED, UNTICKED, Block, Cell, Label, table_text
from ocrmill.ocr.families.family import Answer, Ask, Family, Prompt, Reply, View, png_base64
from ocrmill.ocr.families.formulas import FormulaWriter
from ocrmill.ocr.image import Rect, resize

_LONGEST_SIDE = 2048  # The server scales to this, so more would only lengthen the upload.
_GRID = 500

_LABELS: dict[str, Label] = {
    "text": "text",
    "paragraph": "text",
    "reference": "text",
    "handwritten_text": "text",
    "smiles": "text",
    "checkbox_selected": "text",
    "checkbox_unselected": "text",
    "key_value_region": "text",
    "form": "text",
    "title": "title",
    "section_header": "heading",
    "list_item": "list_item",
    "caption": "caption",
    "footnote": "footnote",
    "page_header": "page_header",
    "page_footer": "page_footer",
    "formula": "formula",
    "code": "code",
    "otsl": "table",
    "document_index": "table",
    "picture": "figure",
    "chart": "figure",
}
_CHECKBOXES = {"checkbox_selected": f"{TICKED} ", "checkbox_unselected": f"{UNTICKED} "}
_WRAPPERS = "doctag|unordered_list|ordered_list|inline|group|page_break|end_of_utterance"
# Only the model's own tags are markup. Any other <word> was printed on the page.
_TAG = re.compile(rf"<(/?)({'|'.join(_LABELS)}|{_WRAPPERS})(?:_level_\d)?>")
_LOCATION = re.compile(r"<loc_(\d{1,4})>")
_NOISE = re.compile(r"<loc_\d{1,4}>|<_[^<>]{1,20}_>|</?(?:key|value|link)_\d+>|<\|end_of_text\|>")
_CELL = re.compile(r"<(fcel|ecel|ched|rhed|srow|lcel|ucel|xcel|nl)>")
_INLINE_MATH = re.compile(r"\$(?!\d[\d.,]*\s)((?=[^$\n]*[\\^_=])[^$\n]{1,400}|[A-Za-z])\$")


class GraniteDocling(Family):
    name = "granite-docling"
    default_model = "ibm-granite/granite-docling-258M"

    def launch_flags(self, gpu_gigabytes: float) -> list[str]:
        return ["--max-model-len", "8192", "--limit-mm-per-prompt", '{"image": 1}']

    def begin(self, view: View) -> Ask:
        return _ask(view, "page", "Convert this page to docling.")

    def resume(self, view: View, asked: Ask, replies: list[Reply]) -> Ask | Answer:
        (reply,) = replies
        blocks = [_block(element, reply, view.wants_math) for element in _elements(reply)]
        if view.is_one_region and asked.step == "page" and blocks and not any(block.text for block, _ in blocks):
            return _ask(view, "formula", "Convert formula to LaTeX.")  # The model took a formula for a picture.
        kept = [(block, rect) for block, rect in blocks if block.text or block.label == "figure"]
        return Answer(kept, is_whole=reply.ending == "stop")


def _ask(view: View, step: str, text: str) -> Ask:
    pixels = view.image().highres
    scale = min(1, _LONGEST_SIDE / max(pixels.shape[:2]))
    image = png_base64(resize(pixels, pixels.shape[1] * scale, pixels.shape[0] * scale))
    return Ask(step, [Prompt(image, text, fields={"temperature": 0.0, "skip_special_tokens": False})])


@dataclass
class _Element:
    tag: str
    start: int
    end: int = 0
    parts: list[str] = field(default_factory=list)


def _elements(reply: Reply) -> Iterator[_Element]:
    """Lists the elements in the order in which they open. A caption lies inside its table or picture."""
    text = reply.text if reply.ending == "stop" else re.sub(r"<[/\w]*$", "", reply.text)
    tags = list(_TAG.finditer(text))
    elements: list[_Element] = []
    open_elements: list[_Element] = []
    for tag, end in zip(tags, [*(tag.start() for tag in tags[1:]), len(text)], strict=False):
        is_closing, name = bool(tag[1]), tag[2]
        content = text[tag.end() : end]
        if name in _LABELS and not is_closing:
            if open_elements and _LABELS[open_elements[-1].tag] not in ("table", "figure"):
                open_elements.pop()  # That element was never closed.
            elements.append(_Element(name, tag.start()))
            open_elements.append(elements[-1])
        elif is_closing and any(element.tag == name for element in open_elements):
            while open_elements.pop().tag != name:
                pass
        if open_elements:
            open_elements[-1].parts.append(content)
            open_elements[-1].end = end
        elif _NOISE.sub("", content).strip():  # Text outside any element is text all the same.
            elements.append(_Element("text", tag.end(), end, [content]))
    return iter(elements)


def _block(element: _Element, reply: Reply, wants_math: bool) -> tuple[Block, Rect | None]:
    content = "".join(element.parts)
    numbers = [min(int(number), _GRID) / _GRID for number in _LOCATION.findall(content)]
    numbers = numbers[: len(numbers) // 4 * 4]
    xs, ys = numbers[::2], numbers[1::2]
    rect = (min(xs), min(ys), max(xs), max(ys)) if numbers else None
    if element.tag == "key_value_region":
        content = re.sub(r"</value_\d+>", "\n", re.sub(r"</key_\d+>", " ", content))
    content = _NOISE.sub("", content).strip()
    formula = FormulaWriter(wants_math)

    def with_math(text: str) -> str:
        return _INLINE_MATH.sub(lambda match: formula(match[1]), text.strip())

    block = Block(label=_LABELS[element.tag], text="", confidence=reply.confidence_of(element.start, element.end))
    if _CELL.search(content) and block.label in ("table", "figure"):
        block.label, block.cells = "table", _cells(with_math(content))
        block.text = table_text(block.cells)
    elif block.label == "formula":
        block.text = formula(content, display=True)
    elif block.label == "figure":
        block.text = re.sub(r"<[a-z_]+>", "", content).strip()  # Such a tag names the kind of picture.
    else:
        block.text = _CHECKBOXES.get(element.tag, "") + (content if block.label == "code" else with_math(content))
    block.formulas = formula.written
    return block, rect


def _cells(otsl: str) -> list[Cell]:
    """Parses a table. In OTSL, `lcel` continues the cell to its left, `ucel` the one above, and `xcel` both."""
    cells: dict[tuple[int, int], Cell] = {}
    covering: dict[tuple[int, int], Cell] = {}
    row = column = 0
    _, *tokens = _CELL.split(otsl)
    for kind, text in zip(tokens[::2], tokens[1::2], strict=True):
        if kind == "nl":
            row, column = row + 1, 0
            continue
        owner = covering.get((row, column - 1) if kind == "lcel" else (row - 1, column))
        if owner and kind in ("lcel", "ucel", "xcel") and not text.strip():
            owner.row_span = max(owner.row_span, row - owner.row + 1)
            owner.column_span = max(owner.column_span, column - owner.column + 1)
        else:
            owner = cells[row, column] = Cell(text=" ".join(text.split()), row=row, column=column)
        covering[row, column] = owner
        column += 1
    return list(cells.values())
