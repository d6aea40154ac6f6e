"""The report of `ocrmill explain`: each stage of each page over its picture, in one HTML file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np

from ocrmill import __version__
from ocrmill.ocr import UNSURE_BELOW, Box, OcrmillError, Page, PageTask, trace, writing_to_disk
from ocrmill.ocr.formats.pictures import preview_uri
from ocrmill.ocr.image import corners
from ocrmill.ocr.structure.margins import Margins, MarginWalk

_WIDTH = 1000  # Outlines are drawn in these units.
_LEFT_OUT = "A page number, line numbers or a repeated margin, which only Markdown and chunks leave out"


@dataclass
class _Reading:
    """Holds all that one engine did with a page."""

    layers: dict[trace.Layer, list[trace.Item]] = field(default_factory=lambda: defaultdict(list))
    milliseconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    answers: list[str] = field(default_factory=list)


@dataclass
class _PageReport:
    page: Page
    picture: str | None
    readings: dict[str, _Reading]  # These are by engine. The result's comes first.

    @property
    def size(self) -> tuple[int, int]:
        return _WIDTH, round(_WIDTH * (self.page.height or 1) / (self.page.width or 1))

    def points(self, item: trace.Item) -> list[list[float]]:
        placed: list[list[float]] = np.multiply(item.outline, self.size).round(1).tolist()
        return placed

    def path(self, *items: trace.Item) -> str:
        return "".join("M" + " ".join(f"{x:g} {y:g}" for x, y in self.points(item)) + "Z" for item in items)

    def box(self, item: trace.Item) -> str:
        """Gives the place in the pixels of the result."""
        points = np.multiply(item.outline, (self.page.width, self.page.height))
        return ", ".join(f"{edge:.0f}" for edge in (*points.min(axis=0), *points.max(axis=0)))

    def item_at(self, box: Box, kind: str, text: str) -> trace.Item:
        return trace.Item(corners(box) / (self.page.width, self.page.height), kind, text)


def write_report(pages: Iterable[Page], task: PageTask, name: str, target: Path) -> None:
    """Writes a page at a time. `task` names the file and the folder of its traces."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    parts = template.generate(name=name, version=__version__, reports=_reports(pages, task), doubted=UNSURE_BELOW)
    with writing_to_disk(), target.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(parts)


def _reports(pages: Iterable[Page], task: PageTask) -> Iterator[_PageReport]:
    margins = Margins()
    for page in pages:
        margins.survey(page)
    walk = MarginWalk(margins)
    for page in pages:
        own = replace(task, number=page.number)
        report = _PageReport(page, _picture(own), _readings(page, _steps(own)))
        left_out = [block for block, role in zip(page.blocks, walk.roles(page), strict=True) if role == "left out"]
        if len(left_out) < len(page.blocks):
            dropped = next(iter(report.readings.values())).layers["dropped"]
            dropped += [report.item_at(block.bbox, _LEFT_OUT, block.text) for block in left_out if block.bbox]
        yield report


def _readings(page: Page, steps: list[trace.Step]) -> dict[str, _Reading]:
    readings = {"vllm" if page.engine == "vllm" else "embedded": _Reading()}
    for step in steps:
        reading = readings.setdefault(step.engine, _Reading())
        reading.answers += step.answers
        for name, milliseconds in step.stages:
            reading.milliseconds[name] += milliseconds
        for layer, items in step.layers.items():
            reading.layers[layer] += items
    return readings


def _steps(task: PageTask) -> list[trace.Step]:
    try:
        return trace.steps_of(task.located())
    except OcrmillError:  # It is a member that failed.
        return []


def _picture(task: PageTask) -> str | None:
    try:
        return preview_uri(task)
    except OcrmillError:  # The page's own error says why.
        return None
