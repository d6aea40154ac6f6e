"""Describes a page's nodes and links in numbers. After any change here, run scripts/training/layout_model.py."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import BULLET, CAPTION, DIVISION, LIST_MARKER, PAGE_NUMBER, SECTION_NUMBER
from ocrmill.ocr.regions.graphics import Rule, Rules
from ocrmill.ocr.regions.model.graph import ACROSS, core_of, links_of
from ocrmill.ocr.regions.region import BodyType, Slot
from ocrmill.ocr.text.lines import Placed, TextLine, TextWord, only_text

Numbers = NDArray[np.float64]

_MAX_RULES, _MAX_ROWS, _MAX_NODES = 300, 110, 400  # The model has seen no page with more.
_MATH_FONT = re.compile(r"math|cm(mi|sy|ex)|ms[ab]m|symbol|mt(mi|sy|ex)|[tp]x(mi|sy|ex)", re.I)
# These are matched against the text with a space after it.
_STARTS = [LIST_MARKER, BULLET, SECTION_NUMBER, DIVISION, CAPTION]
_STARTS += map(
    re.compile, [r"(\d+|[A-Z])\.\d+\S* ", r"[(\[]?\d+[.)\]]? ", r"\([A-Z]?\d+(\.\d+)*[a-z]?\) $", r"[*∗†‡§]"]
)
_STARTS += [re.compile(rf"(?:{PAGE_NUMBER.pattern}) $", re.I), re.compile(r"[^:：]{2,30}[:：] ?\S")]
# These are searched for in its shape, in which a letter is a, A or o, and a digit 9. See `_shape_of`.
_SHAPES = r"^a ^A ^9 ^\^ ^[(\[] ^[=+] ^\" \.[\")^]*$ ,$ :$ -$ !$ 9$ \)$ [=+]$ \sa{1,3}$ = \.\s[Ao] \.{4} _{3} \$ % @|//"
_SHAPES += r" 9[.,]99\b(?![.,]9) 9[-./]9+[-./]9 [{};]$|a\([a\")]|a[._]aa a9|A9|9A ^9+: \\a|a\{"
_PATTERNS = list(map(re.compile, _SHAPES.split()))
_SIGNS = {"。": ".", "।": ".", "，": ",", "、": ",", "،": ",", "：": ":", "?": "!", "？": "!", "؟": "!", "−": "+"}
_SIGNS |= dict.fromkeys("“”„‘’«»「」'", '"') | dict.fromkeys("<>≤≥≈≠≡→⇒∈∼", "=")
_CATEGORIES = {"Ll": "a", "Lu": "A", "Lo": "o", "Mn": "o", "Mc": "o", "Nd": "9", "No": "^", "Lm": "^", "Sc": "$"}


class Graph(NamedTuple):
    nodes: NDArray[np.float32]  # This has a row for each node, and `edges` one for each of its `links`.
    edges: NDArray[np.float32]
    links: NDArray[np.intp]
    faces: NDArray[np.intp]  # The nodes that are set in one type have one number.


def graph_of(nodes: list[Placed], rules: Rules, page_size: tuple[float, float]) -> Graph:
    boxes = np.array([core_of(node) for node in nodes])
    body, links = BodyType.of(only_text(nodes)), links_of(boxes)
    is_text = np.array([isinstance(node, TextLine) for node in nodes])
    sizes = np.where(is_text, boxes[:, 3] - boxes[:, 1], body.size).clip(1)
    looks = [(n.face, n.type_size) if isinstance(n, TextLine) else (None, body.size) for n in nodes]
    type_sizes = np.log(np.array([size for _, size in looks]).clip(1) / max(1, body.size))
    faces = np.unique([hash(face) for face, _ in looks], return_inverse=True)[1]
    widths = (boxes[:, 2] - boxes[:, 0]).clip(1)
    to_rules, of_rules = _of_rules(boxes, sizes, rules)
    page = [np.log(page_size[0] / page_size[1]), np.log(min(page_size[1] / max(1, body.size), _MAX_ROWS)) - 4]
    page += [np.log(min(len(nodes), _MAX_NODES)) / 2 - 2, body.face.bold, body.face.monospaced, body.face.size is None]
    page += [np.tanh(sum(bool(face and face.size) for face, _ in looks) / 4)]
    blank = [0.0] * len(_of_text(TextLine([TextWord("a", (0, 0, 1, 1))]), body))
    own = [
        np.tile(page, (len(nodes), 1)),
        4 * boxes / np.tile(page_size, 2) - 2,
        np.exp(-12 * np.abs(boxes[:, 1::2] / page_size[1] - [0, 1])),
        np.log(np.stack([widths / sizes, widths / widths.max(), (boxes[:, 3] - boxes[:, 1]).clip(1) / sizes], 1)) / 2,
        np.stack([np.tanh(6 * type_sizes), type_sizes, (np.bincount(faces, widths) / widths.sum())[faces]], 1),
        [[isinstance(node, Slot) and node.region.label == label for label in ("table", "figure")] for node in nodes],
        [_of_text(node, body) if isinstance(node, TextLine) else blank for node in nodes],
        of_rules,
    ]
    edges = _of_links(boxes, sizes, links, to_rules)
    edges += [np.tanh(5 * (type_sizes[links] - type_sizes[:, None])), faces[links] == faces[:, None]]
    stacked = np.stack(edges, axis=2) * (links >= 0)[..., None]
    return Graph(np.hstack(own).astype(np.float32), stacked.astype(np.float32), links, faces)


def _of_text(line: TextLine, body: BodyType) -> list[float]:
    text, words, face = line.text, line.words, line.face
    shape = "".join(map(_shape_of, text))
    counts, parts, length = Counter(shape), shape.split() or [""], max(1, len(shape))
    long_words = [part for part in parts if len(part) > 3]
    first = words[0].rect[2] - words[0].rect[0] if len(words) > 1 or "o" not in shape else line.size
    return [
        *(bool(pattern.match(f"{text} ")) for pattern in _STARTS),
        *(bool(pattern.search(shape)) for pattern in _PATTERNS),
        *((counts[kind] / length) ** 0.5 for kind in "aAo9^+μ(."),
        sum(map(len, re.findall("[aAo]{3,}", shape))) / length,
        sum(part in ("a", "A") for part in parts) / (len(parts) + 1),
        sum(part[0] == "A" for part in long_words) / max(1, len(long_words)),
        sum(word.face.bold for word in words) / len(words),
        sum(word.face.italic for word in words) / len(words),
        sum(word.face.monospaced for word in words) / len(words),
        sum(bool(_MATH_FONT.search(word.face.font)) for word in words) / len(words),
        *(words[0].face.bold, words[-1].face.bold, face.bold, face.italic, face.monospaced),
        *(face.font != body.face.font, face.size is None, len(shape) < 2),
        np.log(max(1, first / line.size)) / 2,
        np.log(max(1, (line.bottom - line.top) / line.size)),
    ]


@lru_cache(maxsize=4096)
def _shape_of(character: str) -> str:
    """Keeps of a character only what all languages share. A sign of arithmetic is +, and a letter of a formula μ."""
    category = unicodedata.category(character)
    if character in _SIGNS or character in "=|":
        return _SIGNS.get(character, character)
    if "\U0001d400" <= character < "\U0001d7ce":
        return "μ"
    return "+" if category == "Sm" else _CATEGORIES.get(category, character)


def _of_rules(boxes: Numbers, sizes: Numbers, rules: Rules) -> tuple[Numbers, Numbers]:
    """Gives each node's distance from the rule on each of its four sides, and how near and how long those are."""
    distances, features = [], []
    for found, (start, low, end, high) in ((rules.level, boxes.T), (rules.upright, boxes.T[[1, 0, 3, 2]])):
        longest = sorted(found, key=lambda rule: -rule.length)[:_MAX_RULES]
        at, first, last = np.array([*longest, Rule(0, 0, -1)]).T
        middle, centre = (start + end)[:, None] / 2, (low + high)[:, None] / 2
        for sign, edge in ((-1, low), (1, high)):
            is_beyond = (first <= middle) & (middle <= last) & (sign * (at - centre) >= 0)
            gaps = np.where(is_beyond, sign * (at - edge[:, None]), np.inf)
            nearest, gap = gaps.argmin(axis=1), gaps.min(axis=1)
            nearness = 1 / (1 + gap.clip(0) / sizes)
            overhangs = (_squashed(over / sizes) * nearness for over in (start - first[nearest], last[nearest] - end))
            distances.append(gap)
            features += [nearness, *overhangs]
    return np.stack(distances, 1)[:, [0, 0, 1, 1, 2, 3]], np.stack(features, 1)


def _of_links(boxes: Numbers, sizes: Numbers, links: NDArray[np.intp], to_rules: Numbers) -> list[Numbers]:
    own, other = boxes[:, None], boxes[links]
    size = np.minimum(sizes[:, None], sizes[links])
    apart = np.maximum(own[..., :2] - other[..., 2:], other[..., :2] - own[..., 2:])
    gap, shift = apart[..., 1].copy(), (other - own)[..., ::2]
    gap[:, ACROSS], shift[:, ACROSS] = apart[:, ACROSS, 0], (other - own)[:, ACROSS, 1::2]
    shifts = [shift[..., 0] / size, shift[..., 1] / size, shift.mean(axis=2) / size]
    is_usual = (links[:, 2] >= 0) & (boxes[:, 2] - boxes[:, 0] > 7 * sizes)
    usual_gap = np.median((gap / size)[is_usual, 2]) if is_usual.any() else 0.3
    return [
        np.ones_like(gap),
        _squashed(gap / size),
        np.tanh(2 * (gap / size - usual_gap)),
        to_rules < gap,
        *map(_squashed, shifts),
        *(np.exp(-3 * np.abs(each)) for each in shifts),
    ]


def _squashed(lengths: Numbers) -> Numbers:
    return np.arcsinh(3 * lengths) / 2.5
