"""Adds to a model's answer what only the embedded engine read."""

import re
from collections import Counter
from itertools import groupby, takewhile
from statistics import fmean

from ocrmill.ocr import Block, Page, Word, is_cjk, trace
from ocrmill.ocr.image import corners, enclosing, set_outline
from ocrmill.ocr.verify.judge import Findings
from ocrmill.ocr.verify.two_readings import TOKEN, Token, TwoReadings, letters

_MIN_CONFIDENCE = 0.6
_SAME_TABLE = 0.8  # With this share of its words in one table of the embedded engine's, a model's table is that one.
_MUCH_MISSING = 0.15


def fill_in(
    page: Page, readings: TwoReadings, pictures: list[Block], alphabet: frozenset[str], findings: Findings
) -> list[Token]:
    """Adds what the model lacks, and gives its tokens. Words go into their sentence, and the rest into new blocks."""
    insertions: list[tuple[Block, int, str]] = []
    following: dict[int, list[Block]] = {}
    added: list[Token] = []
    for run, before, after in _missing_runs(readings, pictures + [b for b in page.blocks if b.label == "formula"]):
        if _may_be_misread(run, before, after, readings, alphabet):
            continue
        new = _block_of(run, readings)
        if place := _place_in_a_sentence(run, before, after):
            insertions.append(_without_signs_that_are_there(*place, " ".join(new.text.split())))
        elif place := _place_in_a_list(before, after):
            insertions.append((*place, " ".join(new.text.split()) + "\n"))
        else:
            table = _table_around(run, (before, after), page.blocks, readings)
            anchor = table or (before and before.partners[-1].block)
            following.setdefault(id(anchor), []).append(new)
            if table and new.bbox:
                findings.doubt("unread_text", "The model left this out of its table. It follows the table.", new.bbox)
        findings.filled += filter(None, [new.bbox])
        added += run
    for block, offset, text in sorted(insertions, key=lambda insertion: -insertion[1]):
        head, tail, space = block.text[:offset], block.text[offset:], "" if is_cjk(text) or text[-1] == "\n" else " "
        block.text = f"{head}{space}{text}{tail}" if head[-1:].strip() else f"{head}{text}{space}{tail}"
        if text[-1] == "\n" and block.line_levels:
            block.line_levels.insert(at := head.count("\n"), block.line_levels[at])
    blocks = [new for block in page.blocks for new in (block, *following.get(id(block), []))]
    page.set_blocks(following.get(id(None), []) + blocks)
    return added


def replace_short_tables(page: Page, readings: TwoReadings, findings: Findings) -> bool:
    """Takes the embedded engine's table where the model gave only a part of it. Tells whether there was any."""
    blocks = list(page.blocks)
    for index, table in ((index, block) for index, block in enumerate(blocks) if block.cells):
        own = [token for token in readings.vlm_tokens if token.block is table]
        sources = [token.partners[0].block for token in own if token.partners]
        counts = Counter(map(id, sources))
        source = max(sources, key=lambda block: counts[id(block)], default=None)
        if not (source and source.cells and source.bbox and counts[id(source)] >= _SAME_TABLE * len(own)):
            continue
        whole = [token for token in readings.ocr_tokens if token.block is source]
        missing = [token for token in whole if not token.partners and token.probability >= _MIN_CONFIDENCE]
        is_elsewhere = any(partner.block is not table for token in whole for partner in token.partners)
        if len(missing) >= _MUCH_MISSING * len(whole) and not is_elsewhere:
            trace.drop("It was only a part of its table", [(table.text, source.bbox)])
            blocks[index] = source
            findings.filled.append(source.bbox)
    is_changed = any(new is not old for new, old in zip(blocks, page.blocks, strict=True))
    page.set_blocks(blocks)
    return is_changed


def _missing_runs(readings: TwoReadings, apart: list[Block]) -> list[tuple[list[Token], Token | None, Token | None]]:
    """Lists the runs of sure words that the model lacks, each with the nearest tokens that it has."""
    ocr_tokens, runs = readings.ocr_tokens, []
    in_part = {id(token.word) for token in ocr_tokens if token.partners}

    def is_missing(token: Token) -> bool:
        if id(token.word) in in_part:
            return False
        return not any(readings.lies_in(token, block) for block in apart if block.text or not token.block.cells)

    before: Token | None = None
    end = 0
    for (_, lacks), members in groupby(ocr_tokens, lambda token: (id(token.block), is_missing(token))):
        run = list(members)
        end += len(run)
        is_a_word = sum(len(token.text) for token in run) > 1 or (run[0].text.isdigit() and not run[0].word.is_unsure)
        if lacks and is_a_word and fmean(token.probability for token in run) >= _MIN_CONFIDENCE:
            runs.append((run, before, next((token for token in ocr_tokens[end:] if token.partners), None)))
        before = next((token for token in reversed(run) if token.partners), before)
    return runs


def _may_be_misread(
    run: list[Token], before: Token | None, after: Token | None, readings: TwoReadings, alphabet: frozenset[str]
) -> bool:
    """Tells whether the model has this place after all, as other words, as math or in another script."""
    for neighbour, step in ((before, 1), (after, -1)):
        if not neighbour or neighbour.block is not run[0].block:
            continue
        start = neighbour.partners[-(step > 0)]
        onward = readings.vlm_tokens[start.index :: step][1:]
        own = list(takewhile(lambda token: not token.partners, onward))
        own = [token for token in own if token.block is start.block]
        is_on_its_line = neighbour.line is run[0].line or neighbour.line is run[-1].line
        is_beyond_ocr = any(token.is_math or not set(token.text) <= alphabet for token in own)
        if 2 * letters(own) >= letters(run) or (is_on_its_line and (is_beyond_ocr or start.is_math)):
            return True
    return False


def _table_around(
    run: list[Token], beside: tuple[Token | None, Token | None], blocks: list[Block], readings: TwoReadings
) -> Block | None:
    in_place = (block for block in blocks if readings.lies_in(run[0], block))
    with_neighbours = (token.partners[0].block for token in beside if token and token.block is run[0].block)
    return next((block for block in (*in_place, *with_neighbours) if block.cells), None)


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


def _place_in_a_list(before: Token | None, after: Token | None) -> tuple[Block, int] | None:
    """Gives the start of the next item, if the model has both neighbours in one list."""
    if not (before and after):
        return None
    earlier, later = before.partners[-1], after.partners[0]
    at = earlier.block.text.find("\n", earlier.span[1], later.span[0]) + 1
    return (earlier.block, at) if at and earlier.block is later.block and earlier.block.label == "list_item" else None


def _without_signs_that_are_there(block: Block, offset: int, text: str) -> tuple[Block, int, str]:
    """A model that left out a number may still have the signs that stand beside it."""
    words = text.split(" ")
    while not TOKEN.search(words[0]) and (found := re.compile(rf" ?{re.escape(words[0])}").match(block.text, offset)):
        offset, words = found.end(), words[1:]
    while not TOKEN.search(words[0]) and block.text[:offset].rstrip().endswith(words[0]):
        words.pop(0)
    while not TOKEN.search(words[-1]) and block.text[offset:].lstrip().startswith(words[-1]):
        words.pop()
    return block, offset, " ".join(words)


def _words_of(run: list[Token]) -> list[Word]:
    """Gives a run's words, with the lone signs among them, and those beside them on their lines."""
    words = run[0].block.words
    first, last = (next(at for at, word in enumerate(words) if word is token.word) for token in (run[0], run[-1]))
    signs = {id(word) for token in (run[0], run[-1]) for word in token.line.words if not TOKEN.search(word.text)}
    while first and id(words[first - 1]) in signs:
        first -= 1
    while last + 1 < len(words) and id(words[last + 1]) in signs:
        last += 1
    return words[first : last + 1]


def _block_of(run: list[Token], readings: TwoReadings) -> Block:
    source = run[0].block
    if len(run) == sum(token.block is source for token in readings.ocr_tokens):
        return source
    words = _words_of(run)
    text = "".join(word.text if is_cjk(word.text) else f" {word.text}" for word in words).strip()
    block = Block(text=text, engine=source.engine)
    set_outline(block, corners(enclosing([word.bbox for word in words if word.bbox])))
    return block
