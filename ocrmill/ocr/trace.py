"""Records what each stage found on a page, and all that was dropped, for `ocrmill explain`.

Outside of `recording` nothing here does any work, so callers pass generators.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from ocrmill.ocr import PageTask
from ocrmill.ocr.image import Frame, corners
from ocrmill.timing.stages import Stage, finished_stages

Layer = Literal["components", "lines", "regions", "words", "dropped"]
Outline = Sequence[float] | NDArray[Any]  # This is a rectangle, or four corners.
ToShares = Callable[[NDArray[Any]], NDArray[Any]]


class Item(NamedTuple):
    """Something on the page. `kind` is a region's label, a word's source, or the rule that dropped it."""

    outline: Any  # Once it is recorded, these are its corners in shares of the page as shown.
    kind: str
    text: str = ""
    confidence: float | None = None


class Step(BaseModel):
    """Holds what one call to a worker did with a page. An engine may make several."""

    engine: str
    layers: dict[Layer, list[Item]] = {}
    stages: list[tuple[str, float]] = []  # Each has its milliseconds.
    answers: list[str] = []  # These are a model's, as they came.


@dataclass
class _Recorder:
    step: Step
    to_shares: ToShares = np.asarray
    nested: list[Stage] = field(default_factory=list)  # These belong to a step within this one.


_recorders: list[_Recorder] = []


@contextmanager
def recording(task: PageTask, engine: str, answers: Iterable[str] = ()) -> Iterator[None]:
    """Adds a step to the page's trace, if its task has a folder for that. A step that fails is added too."""
    if task.trace_folder is None:
        yield
        return
    step, earlier = Step(engine=engine, answers=list(answers)), len(finished_stages())
    _recorders.append(_Recorder(step))
    try:
        yield
    finally:
        nested, stages = _recorders.pop().nested, finished_stages()[earlier:]
        step.stages = [(one.name, (one.end_ns - one.start_ns) / 1e6) for one in stages if one not in nested]
        for outer in _recorders:
            outer.nested += stages
        task.trace_folder.mkdir(exist_ok=True)
        with _path(task.trace_folder, task.number).open("a", encoding="utf-8") as file:
            file.write(step.model_dump_json() + "\n")


def steps_of(task: PageTask) -> list[Step]:
    if not (task.trace_folder and (path := _path(task.trace_folder, task.number)).exists()):
        return []
    return list(map(Step.model_validate_json, path.read_bytes().splitlines()))


def use_coordinates(to_shares: ToShares) -> None:
    """Says how the outlines that follow lead to the page as shown."""
    for recorder in _recorders[-1:]:
        recorder.to_shares = to_shares


def use_frame(frame: Frame, upright: bool = False) -> None:
    """Says that the outlines that follow are in a frame's picture, or in its upright coordinates."""
    use_coordinates(lambda points: frame.in_shares(frame.from_upright(points) if upright else points))


def record(layer: Layer, items: Iterable[Item]) -> None:
    if _recorders and (found := list(items)):
        quads = np.array([corners(item.outline) if np.ndim(item.outline) == 1 else item.outline for item in found])
        placed = zip(found, _recorders[-1].to_shares(quads).round(5).tolist(), strict=True)
        _recorders[-1].step.layers.setdefault(layer, []).extend(item._replace(outline=quad) for item, quad in placed)


def drop(rule: str, things: Iterable[tuple[str, Outline]]) -> None:
    """Records the text and the outline of each thing that a rule leaves out of the result."""
    record("dropped", (Item(outline, rule, text) for text, outline in things))


def _path(folder: Path, number: int) -> Path:
    return folder / f"{number}.jsonl"
