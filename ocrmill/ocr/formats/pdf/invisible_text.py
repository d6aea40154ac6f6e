"""Sets a line's words as invisible text, so that every viewer finds its phrases.

Viewers rebuild words and lines from the places of glyphs, and mostly ignore the spaces that are written. So a line's
words stand on one baseline, with gaps that are neither too narrow for a space nor wide enough for a column.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ocrmill.ocr.direction import as_seen, has_right_to_left
from ocrmill.ocr.formats.pdf.invisible_font import DESCENT, GLYPH_WIDTH, InvisibleFont
from ocrmill.ocr.image import Points

_MAX_SLOPE = 0.2  # In radians. A steeper line was printed so, and did not just lie askew.

# These are in type sizes.
_MAX_OFFSET = 1.0  # The end of a line may lie so far above or below its picture.
_MIN_SPACE, _MAX_SPACE = 0.22, 0.55
_APART = 4  # Up to this gap, two words are both stretched to close it.
_MIN_LETTER = 0.12  # Poppler takes letters that lie closer for one that was printed twice.


@dataclass
class _Run:
    text: str
    start: float
    end: float
    is_spaced: bool  # A space follows it.


def line_commands(
    outline: Points, words: list[tuple[str, bool, Points]], font: InvisibleFont, name: str, turns: int
) -> Iterator[str]:
    """Yields the commands that set one line.

    Takes the words as typed, each with whether a space follows it, and its corners on the sheet.

    The sheet knows the font by `name`, and is shown turned clockwise by `turns` quarters.
    """
    size = max(1.0, float(np.median([math.dist(quad[0], quad[3]) for *_, quad in words])))
    angle, length = math.atan2(*(outline[1] - outline[0])[::-1]), math.dist(outline[0], outline[1]) / size
    slope = math.remainder(angle, math.pi / 2)
    slope *= abs(slope) <= _MAX_SLOPE
    # Poppler breaks up a line that lies askew, even within a word. So it is set level, or else each of its words is.
    is_stepped = abs(slope) * length > 2 * _MAX_OFFSET
    angle -= 0 if is_stepped else slope
    along, up = np.array([math.cos(angle), math.sin(angle)]), np.array([-math.sin(angle), math.cos(angle)])
    baseline = outline.mean(axis=0) + (DESCENT - 0.5) * size * up
    runs = []
    for text, is_spaced, quad in words:
        start, end = ((quad[[3, 2]] - baseline) @ along / size).tolist()
        runs.append(_Run(text, start, end, is_spaced))
    if any(has_right_to_left(run.text) for run in runs):
        runs = _as_seen(runs)
    _even_out(runs)

    def moved_to(run: _Run, angle: float) -> str:
        x, y = baseline + run.start * size * along
        cos, sin = math.cos(angle), math.sin(angle)
        return f"{cos:.4f} {sin:.4f} {-sin:.4f} {cos:.4f} {x:.2f} {y:.2f} Tm"

    yield f"{name} {size:.2f} Tf"
    is_upside_down = math.cos(angle - turns * math.pi / 2) < -0.5
    if is_upside_down:
        yield f"{moved_to(runs[0], angle)} {_in_one_piece(runs, font)}"
        return
    for run, following in zip(runs, [*runs[1:], None], strict=True):
        if is_stepped or run is runs[0]:
            yield moved_to(run, angle - slope * is_stepped)
        yield from _up_to_the_next(run, following.start - run.end if following else 0, font)


def _as_seen(runs: list[_Run]) -> list[_Run]:
    """Puts the runs in the order of their places.

    A PDF holds its glyphs from left to right, and viewers turn them back into the order of typing.
    """
    order = sorted(range(len(runs)), key=lambda index: runs[index].start + runs[index].end)
    spaces = [abs(one - other) > 1 or runs[min(one, other)].is_spaced for one, other in pairwise(order)]
    return [
        _Run(_reversed(runs[index].text), runs[index].start, runs[index].end, is_spaced)
        for index, is_spaced in zip(order, [*spaces, False], strict=True)
    ]


def _reversed(word: str) -> str:
    """Spells a word from left to right. Viewers turn each character round, so a mark goes before its letter."""
    return "".join(char[::-1] for char in as_seen(word)) if has_right_to_left(word) else word


def _even_out(runs: list[_Run]) -> None:
    """Moves the ends of the words until viewers take each gap for one space, or for none."""
    for run, following in zip(runs, [*runs[1:], None], strict=True):
        shortest = run.start + _MIN_LETTER * len(run.text)
        if not following:
            run.end = max(run.end, shortest)
            break
        gap = following.start - run.end
        wanted = gap if gap > _APART else min(max(gap, _MIN_SPACE), _MAX_SPACE) * run.is_spaced
        run.end = max(run.end + (gap - wanted) / 2, shortest)  # The two words share the difference.
        following.start = run.end + wanted


def _up_to_the_next(run: _Run, gap: float, font: InvisibleFont) -> Iterator[str]:
    """Sets a word and the gap after it.

    Only the last letter reaches across a wide gap, as from a label to its value, so both words stay in place.
    """
    width = run.end - run.start
    if gap > _APART:
        letter = width / len(run.text)
        if len(run.text) > 1:
            yield _stretched(run.text[:-1], width - letter, font)
        yield _stretched(run.text[-1], letter + gap - _MAX_SPACE, font)
    else:
        yield _stretched(run.text, width, font)
    if gap > 0:
        yield _stretched(" ", min(gap, _MAX_SPACE), font)


def _in_one_piece(runs: list[_Run], font: InvisibleFont) -> str:
    """Sets a whole line with one command.

    PDFium sorts a line's pieces from left to right as shown, and would read one that is upside down backwards.

    A single piece has one width for all its letters, and its words lie a little off their pictures.
    """
    letter = sum(run.end - run.start for run in runs) / sum(len(run.text) for run in runs)
    stretch, parts = letter / GLYPH_WIDTH, [font.encode(runs[0].text)]
    for run, following in pairwise(runs):
        if gap := following.start - run.end:
            parts.append(f"{font.encode(' ')} {1000 * (letter - gap) / stretch:.0f}")
        parts.append(font.encode(following.text))
    return f"{100 * stretch:.1f} Tz [{' '.join(parts)}] TJ"


def _stretched(text: str, width: float, font: InvisibleFont) -> str:
    return f"{100 * width / (len(text) * GLYPH_WIDTH):.1f} Tz {font.encode(text)} Tj"
