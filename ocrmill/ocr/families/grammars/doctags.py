"""DocTags, as granite-docling writes them."""

import re
from dataclasses import dataclass, field

from ocrmill.ocr import TICKED, UNTICKED, Block
from ocrmill.ocr.families.family import Placed
from ocrmill.ocr.families.grammars.formulas import FormulaWriter
from ocrmill.ocr.families.grammars.markings import with_marker
from ocrmill.ocr.families.grammars.otsl import CELL, otsl_blocks, with_math
from ocrmill.ocr.families.grammars.regions import Parsing, as_figure, label_of

_LEAVES = (
    "text paragraph reference handwritten_text smiles checkbox_selected checkbox_unselected title section_header "
    "list_item caption footnote page_header page_footer formula code"
).split()
_GROUPS = "inline group form key_value_region otsl document_index picture chart".split()
_NEVER_PRINTED = "doctag unordered_list ordered_list".split()
_TAG = re.compile(rf"<(/?)({'|'.join(_LEAVES + _GROUPS + _NEVER_PRINTED)})(?:_level_(\d))?>")
_HALF_A_TAG = re.compile(r"<(?:/?[a-z_]*|[a-z_]+_[0-9]*)$")
_CHECKBOXES = {"checkbox_selected": f"{TICKED} ", "checkbox_unselected": f"{UNTICKED} "}
_LOCATION = re.compile(r"<loc_(\d{1,4})>")
_NOISE = re.compile(r"<loc_\d{1,4}>|</?(?:key|value|link)_\d+>|<page_break>|<end_of_utterance>|<\|end_of_text\|>")
_MAX_NESTING = 20


@dataclass
class _Element:
    tag: str
    start: int
    end: int
    level: int = 0
    content: list["str | _Element"] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)  # These tags were opened as part of its text.

    @property
    def own_text(self) -> str:
        return "".join(part for part in self.content if isinstance(part, str))

    @property
    def locations(self) -> list[str]:
        inner = (place for part in self.content if isinstance(part, _Element) for place in part.locations)
        return _LOCATION.findall(self.own_text) or list(inner)


def parse_doctags(parsing: Parsing) -> list[Placed]:
    text = _HALF_A_TAG.sub("", parsing.reply.text) if parsing.is_cut_off else parsing.reply.text
    return _blocks(_tree(text), parsing) if _TAG.search(text) or parsing.is_cut_off else []


def _tree(text: str) -> _Element:
    path, position = [_Element("doctag", 0, len(text))], 0
    for tag in _TAG.finditer(text):
        is_closing, name, inner = bool(tag[1]), tag[2], path[-1]
        if _is_printed(tag, path):
            continue
        inner.content.append(text[position : tag.start()])
        position = tag.end()
        if is_closing:
            while any(element.tag == name for element in path[1:]):
                (closed := path.pop()).end = position
                if closed.tag == name:
                    break
        elif name != "doctag":
            # An element that was never closed must not swallow the next, nor may nesting go on for ever.
            while len(path) > 1 and (len(path) > _MAX_NESTING or not _may_hold(path[-1].tag, name)):
                path.pop().end = tag.start()
            path[-1].content.append(element := _Element(name, tag.start(), len(text), int(tag[3] or 0)))
            path.append(element)
    path[-1].content.append(text[position:])
    return path[0]


def _is_printed(tag: re.Match[str], path: list[_Element]) -> bool:
    """Tells whether a tag is text of the page.

    A page about HTML may say <title> or <code>. Inside text, the model's own tags are followed by another.
    """
    name, inner = tag[2], path[-1]
    if name in _NEVER_PRINTED or not (inner.tag in _LEAVES or inner.tag == "otsl"):
        return False
    if tag[1]:
        is_printed = name in inner.printed or all(element.tag != name for element in path)
        inner.printed = [other for other in inner.printed if other != name]
        return is_printed
    is_own = tag.string.startswith("<loc_", tag.end()) or name == "inline" or (inner.tag, name) == ("otsl", "caption")
    if not is_own:
        inner.printed.append(name)
    return not is_own


def _may_hold(outer: str, inner: str) -> bool:
    if label_of(outer) in ("table", "figure"):
        return inner in ("caption", "footnote") or (inner in ("otsl", "smiles") and label_of(outer) == "figure")
    return outer not in _LEAVES or inner == "inline"


def _blocks(element: _Element, parsing: Parsing) -> list[Placed]:
    if element.tag in _NEVER_PRINTED or element.tag in ("group", "form"):
        return _members(element, parsing)
    formula, label = FormulaWriter(parsing.wants_math), label_of(element.tag)
    inner = [part for part in element.content if isinstance(part, _Element)]
    if label == "figure":
        data = [part for part in inner if part.tag in ("otsl", "smiles")]
        inner = [part for part in inner if part not in data]
        content = _NOISE.sub("", " ".join(part.own_text for part in [element, *data]))
        printed, *values = otsl_blocks(re.sub(r"<[a-z_]+>", lambda tag: tag[0] * bool(CELL.match(tag[0])), content))
        blocks = [as_figure(values).model_copy(update={"text": printed.text})]
    elif label == "table":
        blocks = otsl_blocks(with_math(_NOISE.sub("", element.own_text), formula))
    else:
        inner, text = [], _CHECKBOXES.get(element.tag, "") + _text(element, formula, is_inline=False)
        # The title is the first level.
        blocks = [Block(label=label, text=text, level={"title": 1, "heading": max(element.level, 1) + 1}.get(label))]
    for block in blocks:
        block.formulas = [written for written in formula.written if written in block.text]
    placed = parsing.placed(blocks, parsing.rect(" ".join(element.locations)), element.start, element.end)
    return placed + [one for part in inner for one in _blocks(part, parsing)]


def _members(group: _Element, parsing: Parsing) -> list[Placed]:
    placed, count = [], 0
    for part in group.content:
        if isinstance(part, str) and not part.strip():
            continue
        # Text outside any element is text all the same.
        member = _Element("text", group.start, group.end, content=[part]) if isinstance(part, str) else part
        blocks = [(block, rect) for block, rect in _blocks(member, parsing) if block.text or block.label == "figure"]
        if blocks and (group.tag, member.tag) == ("ordered_list", "list_item"):
            count += 1
            blocks[0][0].text = with_marker(f"{count}.", blocks[0][0].text)
        placed += blocks
    return placed


def _text(element: _Element, formula: FormulaWriter, is_inline: bool) -> str:
    if element.tag == "code":
        return re.sub(r"^<_[^<>]{1,20}_>", "", _NOISE.sub("", element.own_text)).strip("\n") + _inner(element, formula)
    if element.tag == "formula":
        return formula(_NOISE.sub("", element.own_text), display=not is_inline) + _inner(element, formula)
    parts = []
    for part in element.content:
        if isinstance(part, str):
            part = re.sub(r"</value_\d+>", "\n", re.sub(r"</key_\d+>", " ", part))
            parts.append(with_math(CELL.sub(" ", _NOISE.sub("", part)), formula).strip())
        else:
            parts.append(_text(part, formula, is_inline=True))
    return "".join(part if part[0] in ",.;:)" else f" {part}" for part in parts if part).strip()


def _inner(element: _Element, formula: FormulaWriter) -> str:
    return "".join(f" {_text(part, formula, True)}" for part in element.content if isinstance(part, _Element))
