"""Checks a PDF's own text against its picture, since a font may give its glyphs any Unicode at all."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial

from ocrmill.ocr import trace
from ocrmill.ocr.image import enclosing
from ocrmill.ocr.languages import folded
from ocrmill.ocr.networks.line import RecognisedLine
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.networks.ppocr.recognition import probe
from ocrmill.ocr.text.ocr.passes import both_passes
from ocrmill.ocr.text.ocr.reader import LineReader
from ocrmill.ocr.text.pdf_layer.crops import crop_of
from ocrmill.ocr.text.pdf_layer.glyphs import UNKNOWN
from ocrmill.ocr.text.pdf_layer.layer import TextLayer
from ocrmill.ocr.text.pdf_layer.lines import continues, is_diagonal
from ocrmill.ocr.text.pdf_layer.word import PdfWord
from ocrmill.ocr.text.unknown_glyphs import spell_unknown_glyphs
from ocrmill.ocr.verify.judge import Findings
from ocrmill.ocr.verify.layer_scripts import wrong_scripts
from ocrmill.timing.stages import stage

_MAX_FONTS = 4
_MIN_LETTERS, _MAX_LETTERS = 5, 24
_MIN_DIGITS = 2
_DIGIT_PROBES, _MAIN_FONT_PROBES = 3, 2  # So many pieces are read at first. Any other font gets one.
_SAMPLES = 10  # Each costs several milliseconds, so these are read only if a first one differs.
_MIN_WRONG_SHARE = 0.4  # Of those samples.
_SURE = 0.95


@stage("check")
def check_layer(reader: LineReader, layer: TextLayer | None) -> tuple[TextLayer | None, Findings]:
    """Gives the layer with its unknown glyphs spelt, or None if its text is not what the page shows."""
    if layer is None:
        return None, Findings()
    trace.use_frame(layer.frame)
    whole_page = [("", (0, 0, *layer.frame.size))]
    if _has_wrong_unicode(reader.models, layer):
        trace.drop("A font of the text layer has the wrong Unicode, so the picture is read", whole_page)
        return None, Findings()
    spell_unknown_glyphs(reader, layer)
    wrong, findings = wrong_scripts(reader, layer), Findings()
    if any(map(reader.likeliest_for, wrong)):
        trace.drop(f"The text layer is misspelt in {' and '.join(wrong)}, so the picture is read", whole_page)
        return None, Findings()
    for word in (word for word in layer.words if UNKNOWN in word.text):
        findings.doubt("unread_text", "A character could not be read.", layer.frame.box_of(word.rect))
        findings.missed_letters += word.text.count(UNKNOWN)
    for script, words in wrong.items():  # Faulty text is still better than none.
        cause = "The PDF's own text is misspelt, and its picture could not be read."
        findings.lack(script, cause, layer.frame.box_of(enclosing([word.rect for word in words])))
        findings.wrong_letters += sum(char.isalnum() for word in words for char in word.text) / 4
    return layer, findings


def _has_wrong_unicode(models: Models, layer: TextLayer) -> bool:
    """Reads a few pieces in each font from the picture. Digits are sampled apart, for only they may be wrong."""
    known, scale = frozenset(models.alphabet), layer.picture.shape[1] / layer.frame.size[0]
    fonts = sorted(_pieces_by_font(layer.words).items(), key=lambda font: -len(font[1]))[:_MAX_FONTS]
    for rank, ((_, is_digits), runs) in enumerate(fonts):
        differs = partial(_differs, known=known, is_main_font=rank == 0)
        texts = ["".join(word.text for word in run) for run in runs]
        probes = list(_covering(texts, _DIGIT_PROBES if is_digits else _MAIN_FONT_PROBES if rank == 0 else 1))
        lines = probe(models, [crop_of(runs[index], layer.picture, scale) for index in probes])
        for index, line in zip(probes, lines, strict=True):
            if differs(texts[index], line):
                # Only some characters may be wrong, so the pieces that have those are read.
                suspects = set(Counter(folded(texts[index])) - Counter(folded(line.text)))
                alike = [index for index, text in enumerate(texts) if suspects & set(folded(text))]
                samples = _spread(alike if len(alike) > 1 else list(range(len(runs))))
                readings = both_passes(models, [crop_of(runs[index], layer.fine_picture) for index in samples])
                wrong = sum(map(differs, [texts[index] for index in samples], readings))
                if wrong >= max(_MIN_WRONG_SHARE * len(samples), min(2, len(runs))):
                    return True
                break
    return False


def _covering(texts: list[str], count: int) -> Iterator[int]:
    """Picks short pieces that together have as many different characters as can be."""
    unseen = set(filter(str.isalnum, "".join(texts)))
    for _ in range(count):
        gains = [len(unseen.intersection(text)) - len(text) / 4 for text in texts]
        index = gains.index(max(gains))
        if not unseen.intersection(texts[index]):
            return
        unseen.difference_update(texts[index])
        yield index


def _differs(text: str, line: RecognisedLine, known: frozenset[str], is_main_font: bool) -> bool:
    in_layer, in_picture = folded(text), folded(line.text)
    likeness = SequenceMatcher(None, in_layer, in_picture).ratio()
    is_sure = line.confidence > _SURE and line.skipped_share < 0.1 and len(in_picture) > 0.7 * len(in_layer)
    if not known.issuperset(text):  # The recogniser cannot read that script, so it must not read the picture either.
        return is_sure and likeness < 0.3 and line.text.isascii() and not line.text.isupper()
    if is_sure:
        return likeness < 0.6 or (
            len(in_layer) == len(in_picture) and in_layer != in_picture and line.lowest_score > 0.9
        )
    return is_main_font and likeness < 0.4  # It may be another script. In a lesser font, it may be only ornate.


def _pieces_by_font(words: list[PdfWord]) -> dict[tuple[str, bool], list[list[PdfWord]]]:
    pieces = defaultdict(list)
    run: list[PdfWord] = []
    for word in words:
        if run and not (continues(run[-1], word) and run[-1].style.font == word.style.font):
            run = []
        run = [] if is_diagonal(word) or UNKNOWN in word.text or len(word.text) > _MAX_LETTERS else [*run, word]
        text = "".join(member.text for member in run)
        digits = sum(map(str.isdigit, text))
        if digits >= _MIN_DIGITS or sum(map(str.isalpha, text)) >= _MIN_LETTERS:
            pieces[word.style.font, digits > len(text) / 2].append(run)
            run = []
    return pieces


def _spread(indices: list[int]) -> list[int]:
    return indices[len(indices) // (2 * _SAMPLES) :: max(1, len(indices) // _SAMPLES)][:_SAMPLES]
