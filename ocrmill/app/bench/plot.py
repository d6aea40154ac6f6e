"""Draws the trials as two bar charts. Pillow is enough for that, and spares every install a plotting library."""

from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from ocrmill.app.bench.trials import Trial

_PANEL, _HEIGHT, _TOP, _BOTTOM, _MARGIN = 640, 520, 110, 430, 40
_COLOURS = {False: "#9aa5b1", True: "#0f766e"}
_INK = "#1f2933"


def save_plot(trials: list[Trial], path: Path) -> None:
    image = Image.new("RGB", (2 * _PANEL, _HEIGHT), "white")
    draw = ImageDraw.Draw(image)
    _panel(draw, trials, 0, "Pages per second", lambda trial: trial.pages_per_second)
    _panel(draw, trials, _PANEL, "Latency, p95, in seconds", lambda trial: trial.p95_ms / 1000)
    for index, (batching, colour) in enumerate(_COLOURS.items()):
        x = _MARGIN + 150 * index
        draw.rectangle((x, 60, x + 14, 74), fill=colour)
        draw.text((x + 22, 67), f"batching {'on' if batching else 'off'}", _INK, ImageFont.load_default(16), "lm")
    image.save(path, "PNG")


def _panel(
    draw: ImageDraw.ImageDraw, trials: list[Trial], left: int, title: str, value: Callable[[Trial], float]
) -> None:
    font, levels = ImageFont.load_default(16), sorted({trial.concurrency for trial in trials})
    step, highest = (_PANEL - 2 * _MARGIN) / len(levels), max(map(value, trials)) or 1
    draw.text((left + _MARGIN, 22), title, _INK, ImageFont.load_default(22))
    for trial in trials:
        middle = left + _MARGIN + step * (levels.index(trial.concurrency) + 0.5)
        x = middle + (0.01 if trial.batching else -0.36) * step
        top = _BOTTOM - (_BOTTOM - _TOP) * value(trial) / highest
        draw.rectangle((x, top, x + 0.35 * step, _BOTTOM), fill=_COLOURS[trial.batching])
        draw.text((x + 0.175 * step, top - 4), f"{value(trial):.3g}", _INK, font, "md")
        if trial.batching:
            draw.text((middle, _BOTTOM + 10), str(trial.concurrency), _INK, font, "ma")
    draw.line((left + _MARGIN, _BOTTOM, left + _PANEL - _MARGIN, _BOTTOM), _INK)
    draw.text((left + _PANEL / 2, _BOTTOM + 42), "requests at once", _INK, font, "ma")
