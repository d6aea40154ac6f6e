"""Adds to a model's answer what only the embedded engine read."""

from collections.abc import Collection
from itertools import groupby
from statistics import fmean

from ocrmill.ocr import Block, Page, Word, is_cjk
from ocrmill.ocr.image import corners, enclosing, set_outline
from ocrmill.ocr.verify.judge import Findings
from ocrmill.ocr.verify.two_readings import Token, TwoReadings

_MIN_CONFIDENCE = 0.7


def fill_in(
    page: Page, readings: TwoReadings, pictures: list[Block], alphabet: Collection[str], findings: Findings
) -> bool:
    """Adds what the model lacks, and tells whether there was any.

    Words go into the sentence that lacks them, and the rest into new blocks.
    """
    insertions: list[tuple[Block, int, str]] = []
    following: dict[int, list[Block]] = {}
    for run, before, after in _missing_runs(readings, pictures + [b for b in page.blocks if b.label == "formula"]):
        beside = [
            token for token in (before, after) if token and (token.line is run[0].line or token.line is run[-1].line)
        ]
        if any(_may_be_misread(token, readings, alphabet) for token in beside):
            continue
        new = _block_of(run, readings)
        if place := _place_in_a_sentence(run, before, after):
            insertions.append((*place, " ".join(new.text.split())))
        else:
            table = next((block for block in page.blocks if block.cells and readings.lies_in(run[0], block)), None)
            anchor = table or (before and before.partners[-1].block)
            following.setdefault(id(anchor), []).append(new)
            if table and new.bbox:
                findings.doubt("unread_text", "The model left this out of its table. It follows the table.", new.bbox)
        if new.bbox:
            findings.filled.append(new.bbox)
    for block, offset, text in sorted(insertions, key=lambda insertion: -insertion[1]):
        head, tail, space = block.text[:offset], block.text[offset:], "" if is_cjk(text) else " "
        block.text = f"{head}{space}{text}{tail}" if head[-1:].strip() else f"{head}{text}{space}{tail}"
    blocks = [new for block in page.blocks for new in (block, *following.get(id(block), []))]
    page.set_blocks(following.get(id(None), []) + blocks)
    return bool(insertions or following)


def _missing_runs(readings: TwoReadings, apart: list[Block]) -> list[tuple[list[Token], Token | None, Token | None]]:
    """Lists the runs of sure words that the model lacks, each with the nearest tokens that it has."""
    ocr_tokens, runs = readings.ocr_tokens, []
    in_part = {id(token.word) for token in ocr_tokens if token.partners}

    def is_missing(token: Token) -> bool:
        return id(token.word) not in in_part and not any(readings.lies_in(token, block) for block in apart)

    before: Token | None = None
    end = 0
    for (_, lacks), members in groupby(ocr_tokens, lambda token: (id(token.block), is_missing(token))):
        run = list(members)
        end += len(run)
        is_a_word = sum(len(token.text) for token in run) > 1 or run[0].text.isdigit()
        if lacks and is_a_word and fmean(token.word.confidence or 1 for token in run) >= _MIN_CONFIDENCE:
            runs.append((run, before, next((token for token in ocr_tokens[end:] if token.partners), None)))
        before = next((token for token in reversed(run) if token.partners), before)
    return runs


def _may_be_misread(neighbour: Token, readings: TwoReadings, alphabet: Collection[str]) -> bool:
    """Tells whether the model has math or another script there, of which the embedded engine makes other words."""
    index = readings.vlm_tokens.index(neighbour.partners[0])
    near = readings.vlm_tokens[max(0, index - 1) : index + len(neighbour.partners) + 1]
    return any(token.is_math or not (token.partners or all(char in alphabet for char in token.text)) for token in near)


def _place_in_a_sentence(run: list[Token], before: Token | None, after: Token | None) -> tuple[Block, int] | None:
    if before and before.block is run[0].block and not (token := before.partners[-1]).block.cells:
        end, text = token.span[1], token.block.text
        while end < len(text) and not (text[end].isspace() or text[end].isalnum()):
            end += 1
        return token.block, end
    if after and after.block is run[0].block and not (token := after.partners[0]).block.cells:
        start, text = token.span[0], token.block.text
        while start and not (text[start - 1].isspace() or text[start - 1].isalnum()):
            start -= 1
        return token.block, start
    return None


def _block_of(run: list[Token], readings: TwoReadings) -> Block:
    source = run[0].block
    if len(run) == sum(token.block is source for token in readings.ocr_tokens):
        return source.model_copy(update={"lines": []})
    words: list[Word] = list({id(token.word): token.word for token in run}.values())
    text = "".join(word.text if is_cjk(word.text) else f" {word.text}" for word in words).strip()
    block = Block(text=text, confidence=round(fmean(word.confidence or 1 for word in words), 4))
    set_outline(block, corners(enclosing([word.bbox for word in words if word.bbox])))
    return block
