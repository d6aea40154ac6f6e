"""Sets a page's status, confidence and warnings, for every engine and for the text layer.

A reader is sure of what it did read, and silent on what it skipped. So its scores count only together with the writing
that its result leaves over.

A doubt's message is for whoever reads the result. Advice is in `app/runs/remedies.py`.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ocrmill.ocr import Box, Notice, Page, Word
from ocrmill.ocr.analyse.components import TextComponents
from ocrmill.ocr.image import Frame, enclosing, overlap
from ocrmill.ocr.verify.confidence import accuracy_of_what_was_read

# These leave room for the prediction's error above a page that lost a third of its words. The embedded engine's is
# fitted, and needs less, as does that of two readings.
_LOW_CONFIDENCE, _LOW_IF_FITTED = 0.85, 0.8
_MIN_UNREAD = 12  # In letters, or about two words. Less is mostly a signature, a formula's parts or a logo.
_UNSURE_LINE = 0.85
_MAX_BOXES = 12  # With more places in doubt, one box around them all says as much.
_CLEARLY_WORSE = 0.1  # The two engines' confidences are only roughly comparable.
_WORTH_KEEPING, _MIN_KEPT_SHARE = 0.6, 0.6  # Of a reading that is so sure, a better one has this share of the letters.


@dataclass
class Findings:
    """Holds what comparing a result with its page showed. Boxes are on the page as shown."""

    unread: list[tuple[Box, int]] = field(default_factory=list)  # Each place has its number of letters.
    missed_letters: float = 0
    lacking: dict[str, Notice] = field(default_factory=dict)  # These are by the scripts that have no recogniser.
    doubts: list[Notice] = field(default_factory=list)
    wrong_letters: float = 0  # These are in the result, and not on the page.
    filled: list[Box] = field(default_factory=list)  # The first answer lacked these places, and they were read again.
    unread_values: list[Box] = field(default_factory=list)  # These are small, or only signatures. The page stays ok.

    def doubt(self, code: str, cause: str, box: Box) -> None:
        self.doubts.append(Notice(code=code, message=cause, bbox=box))

    def lack(self, script: str, cause: str, box: Box) -> None:
        message = f"{cause} Nothing that reads {script} is installed."
        self.lacking[script] = Notice(code="unread_text", message=message, bbox=box)

    def __add__(self, other: "Findings") -> "Findings":
        sums = {name: value + getattr(other, name) for name, value in vars(self).items() if name != "lacking"}
        return Findings(**sums, lacking=self.lacking | other.lacking)

    @classmethod
    def of(cls, unread: TextComponents, frame: Frame) -> "Findings":
        return cls([(frame.box_of(patch.rect), len(patch)) for patch in unread.patches()], len(unread))


def judge(page: Page, findings: Findings, is_read_twice: bool = False) -> None:
    letters = sum(map(str.isalnum, page.text))
    missed_share = findings.missed_letters / (letters + findings.missed_letters or 1)
    # On a page with little text, a few letters are much.
    unread = [box for box, count in findings.unread if count >= min(_MIN_UNREAD, letters / 4)]
    if page.engine == "vllm" and findings.missed_letters >= _MIN_UNREAD:  # A model skips a price here and a date there.
        unread = [box for box, _ in findings.unread]
    if not (page.text or page.error or unread or findings.lacking or findings.missed_letters >= _MIN_UNREAD):
        page.status, page.confidence = "blank", None
        return
    right_share = max(0, 1 - findings.wrong_letters / (letters or 1))
    page.confidence = round(accuracy_of_what_was_read(page) * (1 - missed_share) * right_share, 4)
    page.warnings += findings.lacking.values()
    for box in _few(findings.filled):
        page.warn("filled_in", "The model's first answer lacked some of the page, which was read again.", box)
    page.warnings += findings.doubts[:_MAX_BOXES]
    if rest := [doubt.bbox for doubt in findings.doubts[_MAX_BOXES:] if doubt.bbox]:
        page.warn("low_confidence", "More places are in doubt.", enclosing(rest))
    for box in _few([box for box in unread if not _is_explained(box, findings.lacking.values())]):
        page.warn("unread_text", "Some writing could not be read.", box)
    for box in _few([box for box in findings.unread_values if not _is_explained(box, page.warnings)]):
        page.warn("unread_text", "A word or a value could not be read.", box)
    least = _LOW_IF_FITTED if page.engine == "embedded" or is_read_twice else _LOW_CONFIDENCE
    is_explained = findings.doubts or findings.lacking or (unread and missed_share > 1 - least)
    if page.confidence < least and not is_explained:
        page.warn("low_confidence", _wrong_words_message(page), _unsure_part(page))
    if not page.error:
        has_doubts = unread or findings.lacking or findings.doubts or page.confidence < least
        page.status = "low_confidence" if has_doubts else "ok"


def mark_truncated(page: Page) -> None:
    message = (
        "The model's answer was cut off, or looped, so text is missing. "
        "Give vLLM a larger --max-model-len, or read the page in parts."
    )
    page.status, page.error = "truncated", Notice(code="output_truncated", message=message)


def is_better(new: Page, old: Page) -> bool:
    """Tells whether vLLM's reading should replace the embedded engine's."""
    if not old.text or new.error or not new.text:
        return not old.text
    if new.status == "low_confidence" and (new.confidence or 0) < (old.confidence or 0) - _CLEARLY_WORSE:
        return False
    had, has = (Counter(filter(str.isalnum, page.text.casefold())) for page in (old, new))
    return (old.confidence or 0) < _WORTH_KEEPING or (had & has).total() >= _MIN_KEPT_SHARE * had.total()


def _wrong_words_message(page: Page) -> str:
    """Names the recognisers, since Ukrainian that is read as Russian looks like a poor scan."""
    used = " and ".join(names[0] for names in page.recognisers.values() if names)
    return "Many words are probably wrong." + (used and f" They were read by {used}, and may be in another language.")


def _is_explained(box: Box, notices: Iterable[Notice]) -> bool:
    return any(notice.bbox and overlap(box, notice.bbox) > 0.5 for notice in notices)


def _few(boxes: list[Box]) -> list[Box]:
    return boxes if len(boxes) <= _MAX_BOXES else [enclosing(boxes)]


def _unsure_part(page: Page) -> Box:
    parts: list[Word] = [line for block in page.blocks for line in block.lines] or [*page.blocks]
    unsure = [part for part in parts if (part.confidence or 0) < _UNSURE_LINE]
    return enclosing([part.bbox for part in unsure or parts if part.bbox] or [(0, 0, page.width, page.height)])
