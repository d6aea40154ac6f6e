"""Makes the layout model's examples. A measured document is given the lines that a text layer or OCR would give it."""

import re
from collections import Counter
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from ocrmill.ocr import PageTask, Source, holds, raised
from ocrmill.ocr.image import Rect, enclosing
from ocrmill.ocr.pipeline import read_page
from ocrmill.ocr.regions import page as regions
from ocrmill.ocr.regions.graphics import Rule, Rules
from ocrmill.ocr.regions.model.features import Graph, graph_of
from ocrmill.ocr.regions.model.graph import into_pieces
from ocrmill.ocr.regions.model.network import LABELS
from ocrmill.ocr.regions.region import Region, Slot
from ocrmill.ocr.text.lines import Face, Placed, TextLine, TextWord, into_rows, usual_size
from scripts.synthetic.captures import CAPTURES
from scripts.synthetic.documents.browser import PIXELS_PER_POINT, Measured
from scripts.synthetic.documents.words import Author

Truth = dict[str, Any]  # It has a `label`, a `region` and a `flow`.

_CASELESS = {code: "ב" for code in range(128) if chr(code).isalpha()}
_MISREAD = str.maketrans("αβλμθσπωΔ∑∫∂−·×≤≈→∈", "aBAuOoTwAZJa- x<~-E")
_MARGINS = ("page_header", "page_footer")


class Example(NamedTuple):
    graph: Graph
    truth: np.ndarray  # This has each node's label, region and flow.


class Shown(NamedTuple):
    """Holds what the model is shown of a page, and the truth. Dust has none, and counts for nothing."""

    lines: list[TextLine]
    slots: dict[Slot, Truth]
    truths: dict[TextWord, Truth]
    rules: Rules
    size: tuple[float, float]


def example_of(shown: Shown) -> Example:
    known: dict[Placed, tuple[int, int, int]] = {slot: _numbers(truth) for slot, truth in shown.slots.items()}
    for piece in into_pieces(shown.lines):
        votes = Counter(_numbers(shown.truths[word]) for word in piece.words if word in shown.truths)
        known[piece] = votes.most_common(1)[0][0] if votes else (-1, -1, -1)
    nodes, edges, links, faces = graph_of(list(known), shown.rules, shown.size)
    graph = Graph(nodes.astype(np.float16), edges.astype(np.float16), links.astype(np.int16), faces.astype(np.int16))
    return Example(graph, np.array(list(known.values()), np.int32))


def really_read(page: Measured, seed: int) -> list[Shown]:
    """Has ocrmill read the page's PDF or a picture of it, and gives each word the truth of its place."""
    assert page.pdf
    capture = CAPTURES[("scan", "pdf", "scan", "fax", "scan", "photograph", "pdf")[seed % 7]]
    taken = capture(page.pdf(), np.random.default_rng(seed))
    with (
        NamedTemporaryFile() as file,
        patch.object(regions, "_laid_out", wraps=regions._laid_out) as laid_out,
        patch.object(regions, "find_groups", return_value=[]),  # The model may not fit today's features yet.
    ):
        file.write(taken.content)
        file.flush()
        result = read_page(None, PageTask(Source(Path(file.name)), 1))
    if not laid_out.called or result.rotation:
        return []
    lines, floats, rules, frame = laid_out.call_args.args
    known, lines = page.words + page.pictures, [line for line in lines if not line.sideways]
    edges = np.array([each["box"] for each in known]).reshape(-1, 2) / PIXELS_PER_POINT
    boxes = (taken.placed(edges) * np.divide(frame.shown, taken.size)).reshape(-1, 2, 2)

    def truth_at(rect: Rect) -> Truth:
        middle = np.reshape(frame.box_of(rect), (2, 2)).mean(axis=0)
        return known[np.maximum(boxes[:, 0] - middle, middle - boxes[:, 1]).clip(0).sum(axis=1).argmin()]

    slots = {
        Slot(Region(each.label, [], rect=each.bounds), usual_size(lines)): truth_at(each.bounds) for each in floats
    }
    truths = {word: truth_at(word.rect) for line in lines for word in line.words}
    return [Shown(lines, slots, truths, rules, frame.upright_size)] * bool(lines)


def _numbers(truth: Truth) -> tuple[int, int, int]:
    return LABELS.index(truth["label"]), truth["region"], truth["flow"]


class Reading:
    """Draws the ways in which one page is misread."""

    def __init__(self, page: Measured, seed: str) -> None:
        self.page, self.chance = page, Author(seed)
        chance = self.chance
        self.is_scan, is_photograph = chance.maybe(0.5), chance.maybe(0.2)
        self.noise = chance.uniform(0.3, 1.2) * (1 + is_photograph)
        self.slope = chance.gauss(0, 0.012 if is_photograph else 0.003) * self.is_scan
        self.bend = chance.gauss(0, 0.025) * (is_photograph and self.is_scan)
        self.height = chance.uniform(0.9, 1.3) if self.is_scan else chance.uniform(0.85, 1.4)
        self.bold_share = chance.uniform(0.3, 1) if self.is_scan else float(chance.maybe(0.93))
        self.has_math_font, self.hyphens = chance.maybe(0.6), chance.among(0, 0, 0.15)
        self.spelling = chance.choices([str, str.upper, lambda text: text.translate(_CASELESS)], [84, 3, 13])[0]
        pictured = {"figure": 0.7, "formula": 0.07, "table": 0.03}
        self.pictured = {label for label, share in pictured.items() if chance.maybe(share)}
        self.is_heavy = chance.maybe(0.03)  # A font that is named Medium passes for bold.
        self.lost_stops = chance.among(0, 0, 0.03, 0.03, 0.1, 0.3, 1) * chance.maybe(0.7 if self.is_scan else 0.25)
        self.truths: dict[TextWord, Truth] = {}

    def shown(self) -> Shown | None:
        chance, words = self.chance, self.page.words
        pictures = [each for each in self.page.pictures if chance.maybe(0.8 if each["label"] == "figure" else 0.75)]
        window = self._window()
        if window[1] > 0:  # It is a cutting.
            words = [word for word in words if word["label"] not in _MARGINS and holds(window, word["box"])]
            pictures = [each for each in pictures if window[1] < each["box"][1] and each["box"][3] < window[3]]
        words = [word for word in words if not any(holds(each["box"], word["box"]) for each in pictures)]
        words += self._misreadings([each for each in self.page.pictures if each not in pictures], window)
        words = self._with_turned_headers(words) if chance.maybe(0.05) else words
        lines = [self._line(group, window) for group in self._grouped(words)]
        lines = [line for line in lines if not (self.is_scan and len(line.text) < 2 and chance.maybe(0.2))]
        if not lines:
            return None
        lines = self._run_together(lines) + self._dust(window, usual_size(lines)) if self.is_scan else lines
        size = usual_size(lines)
        slots = {
            Slot(Region(each["label"], [], rect=self._placed(each["box"], window)), size): each for each in pictures
        }
        rules = self._rules(window, size)
        return Shown(lines, slots, self.truths, rules, (window[2] - window[0], window[3] - window[1]))

    def _misreadings(self, unseen: list[Truth], window: Rect) -> list[Truth]:
        """A picture may be taken for a few huge letters, which then hide it."""
        chance, words = self.chance, []
        for picture in (each for each in unseen if each["label"] == "figure" and holds(window, each["box"])):
            size = (picture["box"][3] - picture["box"][1]) * chance.uniform(0.1, 0.9)
            text = chance.among(chance.noun(), chance.count(), chance.noun().upper()[:2])
            words += [self.page.words[0] | picture | {"text": text, "size": size, "raised": False}] * chance.maybe(0.3)
        return words

    def _with_turned_headers(self, words: list[Truth]) -> list[Truth]:
        """A turned name takes the room of one letter."""
        heads = {(word["region"], word["cell"][1]): word for word in words if word["cell"] and not word["cell"][0]}
        rest = [word for word in words if not word["cell"] or word["cell"][0]]
        boxes = (word["box"] for word in heads.values())
        narrow = (
            word | {"box": (left, top, left + word["size"], bottom)}
            for word, (left, top, _, bottom) in zip(heads.values(), boxes, strict=True)
        )
        return [*rest, *narrow]

    def _window(self) -> Rect:
        """Gives the part of the page that is seen: all of it, more than that, or a cutting."""
        chance, (width, height) = self.chance, self.page.size
        body = [word["box"] for word in self.page.words if word["label"] not in _MARGINS]
        if body and chance.maybe(0.14):
            left, top, right, bottom = enclosing(body)
            first, margin = chance.among(top, chance.uniform(top, bottom)), chance.uniform(3, 50)
            last = min(bottom, first + chance.uniform(0.03, 0.7) * height)
            return left - margin, max(1, first - 3), right + margin, last + margin
        around = chance.uniform(0, 0.14) * height * chance.maybe(0.25)
        return -around, -around, width + around, height + around

    def _placed(self, box: Rect, window: Rect) -> Rect:
        width, (left, top, right, bottom) = window[2] - window[0], box
        x, y = (left + right) / 2 - window[0] - width / 2, top - (window[1] + window[3]) / 2
        across, down = window[0] + self.slope * y, window[1] - self.slope * x - self.bend * x * abs(x) / width
        return left - across, top - down, right - across, bottom - down

    def _grouped(self, words: list[Truth]) -> list[list[Truth]]:
        """Joins the parts of words, and groups words for as long as they stay on a line."""
        groups: list[list[Truth]] = []
        widest = self.chance.uniform(0.7, 1.3) if self.is_scan else 0.85 * self.height
        for word in words:
            word = word | {"text": raised(word["text"])} if word["raised"] and self.chance.maybe(0.75) else word
            last = groups[-1][-1] if groups else word
            size, (left, top, _, bottom) = max(word["size"], last["size"]), word["box"]
            gap, offset = (left - last["box"][2]) / size, abs(top + bottom - last["box"][1] - last["box"][3]) / 2 / size
            if not groups or offset > (0.75 if word["math"] else 0.5) or not -0.3 < gap < widest:
                groups.append([word])
            elif gap < 0.12:
                box = (last["box"][0], last["box"][1], word["box"][2], last["box"][3])
                groups[-1][-1] = last | {"text": last["text"] + word["text"], "box": box}
            else:
                groups[-1].append(word)
        return groups

    def _line(self, group: list[Truth], window: Rect) -> TextLine:
        chance, first = self.chance, group[0]
        is_seen, size = self.is_scan or first["label"] in self.pictured, max(word["size"] for word in group[:3])
        noise = self.noise * is_seen
        height, lift = self.height * (1 + chance.gauss(0, 0.07 * noise)), chance.gauss(0, 0.04 * noise)
        is_bold = sum(word["bold"] for word in group[:4]) > len(group[:4]) / 2
        seen_face = Face(bold=chance.maybe(self.bold_share if is_bold else 0.012 * noise))
        measured = size * np.exp(chance.gauss(0, 0.05 * noise * chance.among(1, 1, 1, 1, 1, 3)))
        words = []
        for truth in group:
            left, top, right, bottom = self._placed(truth["box"], window)
            own = size if is_seen else truth["size"]
            middle, half = (top + bottom) / 2 + lift * own, max(0.3, height) * own / 2
            left, right = (edge + chance.gauss(0, 0.06 * noise) * own for edge in (left, right))
            text = self.spelling(truth["text"]) if truth["label"] not in ("formula", "code") else truth["text"]
            if is_seen and truth["math"] and chance.maybe(0.5):
                text = text.translate(_MISREAD).strip() or text
            rect = left, middle - half, max(right, left + 1), middle + half
            words.append(TextWord(text, rect, face=seen_face if is_seen else self._face(truth)))
            words[-1].measured_size = measured if is_seen else None
            self.truths[words[-1]] = truth
        if chance.maybe(self.lost_stops) and first["label"] != "code":
            words[-1].text = words[-1].text.rstrip(".,") or words[-1].text
        if (
            len(words) > 3
            and first["label"] not in ("heading", "code")
            and words[-1].text.isalpha()
            and chance.maybe(self.hyphens)
        ):
            words[-1].text += "-"
        return TextLine(words)

    def _face(self, word: Truth) -> Face:
        is_math = word["math"] and self.has_math_font and not re.match(r"[\d(=+]|[a-z]{3}", word["text"])
        font = "Math" if is_math else f"{word['font'] * (not word['math'])} {word['bold']} {word['italic']}"
        is_known, is_mono = bool(self.bold_share), "Mono" in font
        is_bold = (word["bold"] and is_known) or (self.is_heavy and not is_mono)
        return Face(round(word["size"], 1), is_bold, word["italic"] and is_known, is_mono, font)

    def _run_together(self, lines: list[TextLine]) -> list[TextLine]:
        """The detector knows nothing of cells and columns."""
        widest, together = self.chance.uniform(0.3, 1.1), []
        for row in into_rows(lines):
            together.append(row[0])
            for line in row[1:]:
                is_alike = 0.7 < line.size / together[-1].size < 1.4
                if is_alike and 0 < line.left - together[-1].right < widest * line.size * self.chance.uniform(0.7, 1.3):
                    together[-1] = replace(line, words=together[-1].words + line.words)
                else:
                    together.append(line)
        return together

    def _dust(self, window: Rect, size: float) -> list[TextLine]:
        chance, specks = self.chance, []
        for _ in range(chance.among(0, 0, 0, 0, 1, 3)):
            x, y, own = (
                chance.uniform(0, window[2] - window[0]),
                chance.uniform(0, window[3] - window[1]),
                chance.uniform(0.5, 2) * size,
            )
            text = chance.among(chance.one_of("-|.|I|1|x|e"), chance.code())
            specks.append(TextLine([TextWord(text, (x, y, x + own * len(text) / 2, y + own))]))
        return specks

    def _rules(self, window: Rect, size: float) -> Rules:
        found = self.chance.among(0, 0.8, 1, 1, 1, 1)
        level, upright = (
            [rule for rule in _joined(rules) if rule.length > least * size and self.chance.maybe(found)]
            for rules, least in ((self.page.level, 1.5), (self.page.upright, 0.75))
        )
        for _ in range(self.chance.among(0, 0, 0, 1, 4)):  # These are underlines, and edges in pictures.
            left, _, right, bottom = self.chance.choice(self.page.words)["box"]
            level.append(Rule(bottom, left, right + self.chance.uniform(0, 12) * size))
        across = (self._placed((rule.start, rule.at, rule.end, rule.at), window) for rule in level)
        down = (self._placed((rule.at, rule.start, rule.at, rule.end), window) for rule in upright)
        return Rules([Rule(y, x, end) for x, y, end, _ in across], [Rule(x, y, end) for x, y, _, end in down])


def _joined(rules: list[list[float]]) -> list[Rule]:
    """Joins the borders of neighbouring cells."""
    joined: list[Rule] = []
    for at, pieces in groupby(sorted((round(at), start, end) for at, start, end in rules), lambda rule: rule[0]):
        for _, start, end in pieces:
            if joined and joined[-1].at == at and start < joined[-1].end + 2:
                joined[-1] = joined[-1]._replace(end=max(end, joined[-1].end))
            else:
                joined.append(Rule(at, start, end))
    return joined
