"""Checks a model's answer against the embedded engine's reading of the same place: `verify=full`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import Block, Page, mean_confidence
from ocrmill.ocr.analyse.components import ANY_LINE, TextComponents
from ocrmill.ocr.image import Frame, corners, overlap
from ocrmill.ocr.verify.answer_check import InkAccount, compare_with_ink, is_a_picture, letters_in
from ocrmill.ocr.verify.filling import fill_in, replace_short_tables
from ocrmill.ocr.verify.invention import Passage, take_out, unseen_passages
from ocrmill.ocr.verify.judge import Findings
from ocrmill.ocr.verify.numbers import note_lost_numbers, note_number, rivals_of_number
from ocrmill.ocr.verify.two_readings import Token, TwoReadings, letters
from ocrmill.ocr.verify.word_boxes import place_words
from ocrmill.ocr.verify.word_scores import (
    ModelScores,
    if_they_agree,
    if_they_differ,
    is_spelt_alike,
    model_accuracy,
    ocr_probability,
)

_MIN_CONFIDENCE = 0.6  # A page that the embedded engine read worse than this proves nothing.
_MIN_GIVEN = 0.6  # Of the letters that unread writing could hold.
_NOTHING_THERE = 0.95  # Where that engine read no word and left no ink, it is so likely to be right.
_INVENTED, _DISPUTED_NUMBER = 0.05, 0.8  # These are the most that such words' confidence can be.


def is_reliable(second: Page) -> bool:
    return (second.confidence or 0) >= _MIN_CONFIDENCE


def prepare_second_reading(page: Page) -> None:
    """Labels the embedded engine's blocks with their engine, since an answer may take them over.

    In a script that is not installed, the words are sure and wrong, so they lose their confidence.
    """
    lacks_a_script = not all(page.recognisers.values())
    beyond = [doubt.bbox for doubt in page.doubts if lacks_a_script and doubt.bbox and doubt.code == "unread_text"]
    for block in page.blocks:
        block.engine = page.engine
        for word in (word for word in block.words if word.bbox and any(overlap(word.bbox, box) for box in beyond)):
            word.confidence = 0
        block.confidence = mean_confidence(block.words) if beyond else block.confidence


@dataclass
class SecondReading:
    """Holds what an answer is checked against. `page` has been through `prepare_second_reading`."""

    page: Page
    components: TextComponents
    frame: Frame
    alphabet: frozenset[str]
    most_if_alone: float = 1  # This bounds the confidence of a word that only the model read.

    def check(self, answer: Page, scores: ModelScores) -> tuple[InkAccount, Findings]:
        """Mends the answer, and gives its words their boxes and confidences. Returns also what neither read."""
        findings, readings = Findings(), self._paired_with(answer)
        if replaceable := [passage for passage in self._unseen(readings) if self._may_replace(passage)]:
            take_out(replaceable, answer)
            readings = self._paired_with(answer)
        if replace_short_tables(answer, readings, findings):
            readings = self._paired_with(answer)
        figures = (block for block in answer.blocks if block.label == "figure")
        pictures = [figure for figure in figures if is_a_picture(figure, self.components, self.frame)]
        filled = {id(token.word) for token in fill_in(answer, readings, pictures, self.alphabet, findings)}
        if filled:
            readings = self._paired_with(answer)
        self._weigh_words(readings, scores, filled, findings)
        note_lost_numbers(readings, findings)
        place_words([block for block in answer.blocks if not block.lines], readings, self.frame)
        answer.set_blocks(answer.blocks)
        is_in_question = self._is_in_question(readings)
        ink = compare_with_ink(self.components, answer.blocks, self.frame, ~is_in_question)
        is_covered = is_in_question & ~np.isin(self.components.runs, ink.unread.runs)
        self._keep_doubts(readings, self.components[is_covered], pictures, findings)
        return ink._replace(misfits=[misfit for misfit in ink.misfits if misfit.excess < 0]), findings

    def _keep_doubts(
        self, readings: TwoReadings, covered: TextComponents, pictures: list[Block], findings: Findings
    ) -> None:
        """Keeps the embedded engine's unread places for which the model has a box, but too few words of its own."""
        own = [token for token in readings.vlm_tokens if not token.is_borne_out]
        for box in (doubt.bbox for doubt in self.page.doubts if doubt.bbox and doubt.code == "unread_text"):
            unread = covered[covered.within([self.frame.from_shown(corners(box))])]
            given = letters([token for token in own if not token.block.bbox or overlap(token.block.bbox, box)])
            is_a_label = any(picture.bbox and overlap(picture.bbox, box) for picture in pictures)
            if len(unread) and given < _MIN_GIVEN * letters_in(unread) and not is_a_label:
                findings.unread.append((box, letters_in(unread) - given))
                findings.missed_letters += letters_in(unread) - given

    def _is_in_question(self, readings: TwoReadings) -> NDArray[np.bool_]:
        """Marks the writing that the answer may lack. The embedded engine's own check has passed all the rest."""
        doubted = [self.frame.from_shown(corners(doubt.bbox)) for doubt in self.page.doubts if doubt.bbox]
        lacking = readings.outlines([token for token in readings.ocr_tokens if not token.partners])
        read = readings.outlines([token for token in readings.ocr_tokens if token.partners])
        return self.components.within(doubted + lacking, ANY_LINE) & ~self.components.within(read, ANY_LINE)

    def _paired_with(self, answer: Page) -> TwoReadings:
        return TwoReadings(answer.blocks, self.page, self.frame)

    def _unseen(self, readings: TwoReadings) -> list[Passage]:
        """A page that the embedded engine read without a doubt has no passage in another script."""
        alphabet = None if self.page.status == "ok" else self.alphabet
        return list(unseen_passages(readings, self.components, self.frame, alphabet))

    def _may_replace(self, passage: Passage) -> bool:
        return passage.can_be_replaced and all(set(token.text) <= self.alphabet for token in passage.tokens)

    def _weigh_words(self, readings: TwoReadings, scores: ModelScores, filled: set[int], findings: Findings) -> None:
        """Sets each token's confidence, and notes the numbers and the passages that are probably wrong."""
        tokens = readings.vlm_tokens
        taken = {t for t in tokens if t.partners and (t.block.engine or id(t.partners[0].word) in filled)}
        own = [token for token in tokens if token not in taken]
        accuracy = model_accuracy(own)
        for token in taken:
            token.confidence = ocr_probability(token)
        for token, score in zip(own, scores.of(token.text for token in own), strict=True):
            _weigh(token, min(score * accuracy, 1 if token.partners else self.most_if_alone), readings, findings)
        for passage in self._unseen(readings):
            for token in passage.tokens:
                token.confidence = min(token.confidence, if_they_differ(token.confidence, _NOTHING_THERE))
                token.confidence = min(token.confidence, _INVENTED) if passage.is_telling else token.confidence
            if passage.is_telling:
                message = f'The model gave text that is not on the page: "{passage.text[:60]}".'
                findings.doubt("invented_text", message, passage.box)


def _weigh(token: Token, by_model: float, readings: TwoReadings, findings: Findings) -> None:
    """A number that is read in two ways is doubted, and flags its page if the model is the less likely to be right."""
    if rivals := rivals_of_number(token, readings):
        by_ocr = min(rival.probability for rival in rivals)
        token.confidence = min(if_they_differ(by_model, by_ocr), _DISPUTED_NUMBER)
        if by_ocr > max(by_model, _NOTHING_THERE) and token is (token.group or [token])[0]:
            note_number(token.group or [token], rivals, findings)
    elif not token.partners or (token.is_math and not is_spelt_alike(token)):
        token.confidence = by_model
    else:
        combined = if_they_agree if is_spelt_alike(token) else if_they_differ
        token.confidence = combined(by_model, ocr_probability(token))
