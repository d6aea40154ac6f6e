"""Sets apart the furigana: the small kana that give the reading of the kanji that they stand by."""

import re
from bisect import bisect
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from statistics import median_low

from ocrmill.ocr import is_cjk
from ocrmill.ocr.regions.region import Region
from ocrmill.ocr.text.lines import TextLine, TextWord, into_rows, joined_rows, without

_KANA, _KANJI = re.compile("[ぁ-ヿ]"), re.compile("[々〆\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_FIELD_NAMES = ("ふりがな", "フリガナ")  # A form prints this small over the name of a field.
_MAX_SIZE = 0.72  # Times the size of the kanji. Furigana are set at a half, but a scan measures them roughly.
_MAX_GAP, _OVERHANG = 0.25, 0.3  # In sizes of the kanji.
_MOST = 0.7


def without_furigana(lines: list[TextLine]) -> tuple[list[TextLine], list[Region]]:
    """Gives the other lines with their sentences closed up, and the readings as one aside, if there are any."""
    in_kana = {line for line in lines if len(_KANA.findall(line.text)) > _MOST * len(line.text.replace(" ", ""))}
    bases = sorted((line for line in lines if in_kana and _KANJI.search(line.text)), key=lambda line: line.top)
    tops, readings = [base.top for base in bases], defaultdict(list)
    for line in lines if bases else ():
        if line in in_kana or (len(line.text) <= 2 and not line.face.size):  # A short reading is easily misread.
            near = bases[bisect(tops, line.top - line.size) : bisect(tops, line.bottom + line.size)]
            for base in _bases_of(line, near)[:1]:
                readings[base].append(line)
    found = [line for own in readings.values() if in_kana.intersection(own) for line in own]
    if not found:
        return lines, []
    rows = into_rows([line for line in without(lines, found) if not line.sideways])
    rest = [part for row in rows for part in _closed_up(row, [r for line in row for r in readings.get(line, ())])]
    return rest + [line for line in without(lines, found) if line.sideways], [Region("text", joined_rows(found))]


def _bases_of(line: TextLine, near: list[TextLine]) -> list[TextLine]:
    """Gives the larger lines that a line lies right on, if it stays over their kanji."""
    steps = [word.rect[0] - before.rect[0] for before, word in pairwise(line.words)]  # Kana are spread over long words.
    own_size = min(_glyph_size(line), median_low(steps or [line.width]))
    bases: list[TextLine] = []
    over: set[TextWord] = set()
    for base in near:
        size = _glyph_size(base)
        is_on_it = base.top - line.bottom < _MAX_GAP * size and line.middle < base.middle - size / 3
        if is_on_it and own_size < _MAX_SIZE * size:
            spans = [
                (word.rect[0] - size / 2, word.rect[2] + size / 2) for word in base.words if _KANJI.search(word.text)
            ]
            own = {word for word in line.words if any(a < word.rect[2] and word.rect[0] < b for a, b in spans)}
            bases, over = bases + [base] * bool(own), over | own
    return bases if len(over) > _MOST * len(line.words) and line.text not in _FIELD_NAMES else []


def _closed_up(row: list[TextLine], readings: list[TextLine]) -> list[TextLine]:
    """Takes out the spaces and the breaks where a long reading has spread the text under it."""
    if not readings:
        return row
    kana, reach = [word.rect for line in readings for word in line.words], _OVERHANG * _glyph_size(row[0])
    starts, parts = {line.words[0] for line in row}, [row[0].words[:1]]
    for before, word in pairwise(word for line in row for word in line.words):
        middle, is_tight = (before.rect[2] + word.rect[0]) / 2, word.rect[0] - before.rect[2] < reach / 2
        is_spread = is_tight or any(rect[0] - reach < middle < rect[2] + reach for rect in kana)
        if is_spread and is_cjk(before.text[-1]) and is_cjk(word.text):
            parts[-1].append(replace(word, space_before=False))
        elif word in starts:
            parts.append([word])
        else:
            parts[-1].append(word)
    return [TextLine(words) for words in parts]


def _glyph_size(line: TextLine) -> float:
    """Gives the size of a line's type. A scan's boxes are padded, so there the pitch is surer than the height."""
    return line.face.size or min(line.width / len(line.words), line.size)
