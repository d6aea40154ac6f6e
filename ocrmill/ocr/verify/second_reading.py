"""Checks a model's answer against the embedded engine's reading of the page: `verify=full`."""

from collections.abc import Collection
from itertools import groupby

import numpy as np

from ocrmill.ocr import Block, Box, Page, is_cjk
from ocrmill.ocr.analyse.components import ANY_LINE, TextComponents
from ocrmill.ocr.image import Frame, enclosing
from ocrmill.ocr.verify.answer_check import compare_with_ink, findings_of, has_own_box, is_a_picture, outline_of
from ocrmill.ocr.verify.filling import fill_in
from ocrmill.ocr.verify.judge import Findings
from ocrmill.ocr.verify.numbers import note_numbers
from ocrmill.ocr.verify.two_readings import Token, TwoReadings, at_size
from ocrmill.ocr.verify.word_boxes import place_words

_MIN_CONFIDENCE = 0.6  # A page that the embedded engine read worse than this proves nothing.
_MAX_FOREIGN_SHARE = 0.05
_SURE_WORD, _SURE_LINE = 0.6, 0.75
_MIN_INVENTED = 4  # In words. Fewer are a misreading, or lone digits that the detector missed.


def can_vouch(second: Page, page: Page, alphabet: Collection[str]) -> bool:
    """Tells whether the embedded engine read the page well, and knows the script in which the model answered."""
    letters = [char for char in page.text if char.isalpha()]
    foreign = 0 if second.engine == "text_layer" else sum(char not in alphabet for char in letters)
    return (second.confidence or 0) >= _MIN_CONFIDENCE and foreign <= _MAX_FOREIGN_SHARE * len(letters)


def check_against(
    second: Page, page: Page, components: TextComponents, frame: Frame, alphabet: Collection[str]
) -> tuple[TextComponents, Findings]:
    """Fills in what the model left out and gives its words their boxes. Returns the writing that neither read."""
    second, findings = at_size(second, frame.shown), Findings()
    readings = TwoReadings(page.blocks, second, frame)
    note_numbers(readings, findings)
    _note_invented(readings, components, frame, alphabet, findings)
    pictures = [block for block in page.blocks if block.label == "figure" and is_a_picture(block, components, frame)]
    if fill_in(page, readings, pictures, alphabet, findings):
        readings = TwoReadings(page.blocks, second, frame)
    read = readings.outlines([token for token in readings.ocr_tokens if token.partners])
    place_words(page.blocks, readings, frame)
    unread, misfits = compare_with_ink(components, page.blocks, frame, components.within(read, ANY_LINE))
    return unread, findings + findings_of([misfit for misfit in misfits if misfit.excess < 0])


def _note_invented(
    readings: TwoReadings, components: TextComponents, frame: Frame, alphabet: Collection[str], findings: Findings
) -> None:
    """Notes the text that the embedded engine lacks, unless there is writing near that it could not read."""
    read = [token for token in readings.ocr_tokens if token.partners or token.probability >= _SURE_WORD]
    unread = components[~components.within(readings.outlines(read), ANY_LINE)]
    start = 0
    for (_, is_alone), members in groupby(readings.vlm_tokens, lambda token: (id(token.block), not token.partners)):
        run = list(members)
        checked = [token.text for token in run if not token.is_math and all(char in alphabet for char in token.text)]
        letters, block = sum(map(len, checked)), run[0].block
        beside = (
            readings.vlm_tokens[max(0, start - 1) : start]
            + readings.vlm_tokens[start + len(run) : start + len(run) + 1]
        )
        is_legible = all((ocr.line.confidence or 1) >= _SURE_LINE for token in beside for ocr in token.partners)
        if is_alone and is_legible and sum(0.5 if is_cjk(text) else 1 for text in checked) >= _MIN_INVENTED:
            near = unread.within([outline_of(block, frame)]) if has_own_box(block, frame) else np.ones(len(unread))
            if near.sum() < letters / 2:
                words = block.text[run[0].span[0] : run[-1].span[1]]
                message = f'The model gave text that is not on the page: "{" ".join(words.split())[:60]}".'
                findings.doubt("invented_text", message, _place_of(block, beside, frame))
                findings.wrong_letters += letters
        start += len(run)


def _place_of(block: Block, beside: list[Token], frame: Frame) -> Box:
    """Gives the box of the words on both sides in the same block, or else that of the block or its neighbours."""
    inside = [token for token in beside if token.block is block or not has_own_box(block, frame)]
    boxes = [partner.word.bbox for token in inside for partner in token.partners if partner.word.bbox]
    return enclosing(boxes or [block.bbox or (0, 0, *frame.shown)])
