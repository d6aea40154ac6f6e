"""Reads the places that the check sends back, and keeps what is better than the first reading."""

import cv2

from ocrmill.ocr import trace
from ocrmill.ocr.image import Points
from ocrmill.ocr.networks.line import Crop, RecognisedLine
from ocrmill.ocr.text.ocr.reader import LineReader
from ocrmill.timing.stages import stage

SOUND_LINE = 0.8  # What the first reading missed is kept only with this confidence.
_SOUND_LETTER = 0.98  # A close-up of any texture may read as one character.


@stage("reread")
def read_again(reader: LineReader, lines: list[RecognisedLine], crops: list[Crop]) -> list[RecognisedLine]:
    """Adds each new line. Where old and new ones lie on each other, the side that read more stays."""
    read = reader.read(crops)
    sound = [line for line in read if line.confidence > (SOUND_LINE if len(line.text) > 1 else _SOUND_LETTER)]
    trace.drop("A second reading was too unsure", ((line.text, line.quad) for line in read if line not in sound))
    found: list[RecognisedLine] = []
    for line in sorted(sound, key=lambda line: -line.evidence):  # Several close-ups may hold the same line.
        if not any(_lie_on_each_other(line.quad, other.quad) for other in found):
            found.append(line)
    clashes = {new: [old for old in lines if _lie_on_each_other(old.quad, new.quad)] for new in found}
    dropped = set(sound) - set(found)
    for new, olds in clashes.items():
        allies = [other for other in found if other is new or any(old in olds for old in clashes[other])]
        rivals = {old for ally in allies for old in clashes[ally]}
        is_better = sum(ally.evidence for ally in allies) > sum(old.evidence for old in rivals) + 1
        dropped |= set(olds) if is_better else {new}
    both = lines + sound
    trace.drop("Another reading of its place had more", ((line.text, line.quad) for line in both if line in dropped))
    return [line for line in both if line not in dropped]


def _lie_on_each_other(one: Points, other: Points) -> bool:
    shared = cv2.intersectConvexConvex(one, other)[0]
    return bool(shared > 0.45 * min(cv2.contourArea(one), cv2.contourArea(other)))
