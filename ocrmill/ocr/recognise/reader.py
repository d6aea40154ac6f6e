"""Reads the lines of one page, each with the recogniser of its script."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from ocrmill.ocr.image import Pixels, Points, elongation, turned
from ocrmill.ocr.languages import LATIN, SCRIPTS, VIETNAMESE, Language, Recognisers, script_of
from ocrmill.ocr.recognise.catalogue import recognisers_for
from ocrmill.ocr.recognise.guest_words import has_an_unsure_word, with_guest_words
from ocrmill.ocr.recognise.line import RecognisedLine, Recogniser
from ocrmill.ocr.recognise.line_scripts import Lengths, may_be_misread, script_lengths
from ocrmill.ocr.recognise.mixed_lines import SHORT_WORD, read_mixed, words_of
from ocrmill.ocr.recognise.ppocr.detection import Mapper
from ocrmill.ocr.recognise.ppocr.models import Models
from ocrmill.ocr.recognise.ppocr.recognition import final_reading, first_reading
from ocrmill.ocr.recognise.skim import knows_the_language, skim
from ocrmill.ocr.recognise.trial import best_of
from ocrmill.ocr.recognise.unsure_parts import glance_where_unsure

# These are in the classifier's steps, of which two are about a letter.
_PROOF = 10  # So many sure steps in one line show that the page has their script.
_HINT = 3  # So many are worth asking the script's recogniser.
_SHORT_PROOF, _MOST = 5, 0.6  # So many show it too, if they are most of a line that the bundled model cannot read.
_MAIN_SHARE = 0.25
_SURE_WORD, _MIN_LETTERS = 0.85, 3
_TRIAL_LINES, _CLEAN_LINE = 3, 0.995
_SURE_LINE, _MUCH_BETTER = 0.996, 0.005
_LEADING_SHARE, _MUCH_SKIPPED = 0.7, 0.7
_LONG_LINE = 8  # This is in line heights. A glance at a shorter one costs little.


class _Lead(NamedTuple):
    script: str
    recogniser: Recogniser


@dataclass
class LineReader:
    """Learns a page's scripts from all its lines, for a short line alone may pass for several."""

    models: Models
    expected: tuple[Language, ...] = ()
    is_photograph: bool = False
    recognisers: dict[str, Recogniser | None] = field(default_factory=dict)  # This is by the scripts of the page.
    main_scripts: list[str] = field(default_factory=list)
    _guests: dict[str, Recogniser] = field(default_factory=dict)  # These read only a word here and there.
    _second_languages: dict[str, Recogniser] = field(default_factory=dict)
    _readings: dict[tuple[Recogniser, bytes], RecognisedLine] = field(default_factory=dict)

    def read_all(self, pixels: Pixels, quads: list[Points], each: Mapper) -> list[RecognisedLine]:
        order = sorted(range(len(quads)), key=lambda index: -elongation(quads[index]))
        lines: dict[RecognisedLine, Lengths] = {}
        # The longest lines show whether the page is in another script, whose recogniser should then go first.
        for part in (order[:1], order[1:_TRIAL_LINES], order[_TRIAL_LINES:]):
            lead = self._lead(pixels, lines, each)
            may_skim = _look_clean(lines) and self._suits_skimming(lines)
            look = partial(self._glance, lead, may_skim, pixels)
            lines |= {line: script_lengths(line) for line in each(look, [quads[index] for index in part])}
        self._learn_scripts(pixels, lines, each)
        if any(line.is_skimmed for line in lines) and not (may_skim and self._suits_skimming(lines)):
            lines = {line: script_lengths(line) for line in each(partial(self._unskimmed, pixels), lines)}
        for script in self.main_scripts:
            self._learn_second_language(script, pixels, list(lines), each)
        read = dict(zip(order, each(lambda pair: self._finish(pixels, *pair), lines.items()), strict=True))
        self._readings.clear()  # Later lines may lie in other pictures.
        return [read[index] for index in range(len(quads))]

    def read(self, pixels: Pixels, quad: Points) -> RecognisedLine:
        glance = first_reading(self.models, pixels, quad)
        return self._finish(pixels, glance, script_lengths(glance))

    def likeliest_for(self, script: str | None) -> Recogniser | None:
        """Serves a few words that are known to be in a script, for which a trial is not worth while."""
        return next(iter(recognisers_for(script, self.models.folder, self.expected)), None) if script else None

    def installed(self) -> Recognisers:
        """Names the recognisers for each script of the page, with the one that read it first."""
        return {
            script: [used.name, *(one.name for one in recognisers_for(script, self.models.folder) if one != used)]
            if used
            else []
            for script, used in (dict(sorted(self._guests.items())) | self.recognisers).items()
        }

    def _lead(self, pixels: Pixels, lines: dict[RecognisedLine, Lengths], each: Mapper) -> _Lead | None:
        if not (script := _leading_script(lines)):
            return None
        if len(lines) == _TRIAL_LINES:
            self.recognisers[script] = self._best_for(script, pixels, list(lines), each)
        recogniser = self.recognisers.get(script) or self.likeliest_for(script)
        return _Lead(script, recogniser) if recogniser else None

    def _suits_skimming(self, lines: dict[RecognisedLine, Lengths]) -> bool:
        """On a page with another script, a word of look-alike letters would pass for Latin."""
        return not self.models.own and not self.recognisers and knows_the_language(self.models, lines)

    def _glance(self, lead: _Lead | None, may_skim: bool, pixels: Pixels, quad: Points) -> RecognisedLine:
        if elongation(quad) < _LONG_LINE:
            return first_reading(self.models, pixels, quad)
        if lead:
            reading = self._kept_reading(lead.recogniser, pixels, quad)
            return glance_where_unsure(self.models, pixels, reading, lead.script)
        skimmed = skim(self.models, pixels, quad) if may_skim else None
        return skimmed or first_reading(self.models, pixels, quad)

    def _unskimmed(self, pixels: Pixels, line: RecognisedLine) -> RecognisedLine:
        return first_reading(self.models, pixels, line.quad) if line.is_skimmed else line

    def _kept_reading(self, recogniser: Recogniser, pixels: Pixels, quad: Points) -> RecognisedLine:
        if (key := (recogniser, quad.tobytes())) not in self._readings:
            self._readings[key] = recogniser.read(pixels, quad)
        return self._readings[key]

    def _learn_scripts(self, pixels: Pixels, lines: dict[RecognisedLine, Lengths], each: Mapper) -> None:
        totals = sum((lengths.likely for lengths in lines.values()), Counter[str]())
        for script in (
            script for script, _ in totals.most_common() if script in SCRIPTS and script not in self.recognisers
        ):
            surest = sorted(lines, key=lambda line: -lines[line].sure[script])[:_TRIAL_LINES]
            hints = [line for line in surest if lines[line].sure[script] >= _HINT]
            is_expected = totals[script] >= _HINT and any(language.script == script for language in self.expected)
            if is_expected or lines[surest[0]].sure[script] >= _PROOF or self._confirm(script, pixels, hints, lines):
                self.recognisers[script] = self._best_for(script, pixels, hints or surest, each)
        self.main_scripts = [script for script in self.recognisers if totals[script] > _MAIN_SHARE * totals.total()]

    def _confirm(
        self, script: str, pixels: Pixels, hints: list[RecognisedLine], lines: dict[RecognisedLine, Lengths]
    ) -> bool:
        """Tells whether the script's recogniser is sure of a word in it. With none, a short line may show it."""
        if not (recogniser := self.likeliest_for(script) if hints else None):
            return any(
                lines[hint].sure[script] >= max(_SHORT_PROOF, _MOST * lines[hint].likely.total())
                and hint.confidence < _SURE_WORD
                for hint in hints
            )
        return any(
            len(word.text) >= _MIN_LETTERS and script_of(word.text) == script and math.prod(word.scores) > _SURE_WORD
            for hint in hints
            for word in words_of(recogniser.read(pixels, hint.quad), SHORT_WORD)
        )

    def _best_for(self, script: str, pixels: Pixels, lines: list[RecognisedLine], each: Mapper) -> Recogniser | None:
        candidates = recognisers_for(script, self.models.folder, self.expected)
        return best_of(candidates, script, lines, lambda one, line: self._kept_reading(one, pixels, line.quad), each)

    def _learn_second_language(self, script: str, pixels: Pixels, lines: list[RecognisedLine], each: Mapper) -> None:
        """Holds another trial on the long line that was read worst, for a contract may be in Russian and Ukrainian."""
        first = self.recognisers[script]
        fits = {
            line: reading.confidence
            for line in lines
            if first and (reading := self._readings.get((first, line.quad.tobytes()))) and reading.text
        }
        for worst in sorted((line for line in fits if fits[line] < _SURE_LINE), key=fits.__getitem__)[:1]:
            if (second := self._best_for(script, pixels, [worst], each)) and second != first:
                reading = self._kept_reading(second, pixels, worst.quad)
                if reading.confidence > max(_SURE_LINE, fits[worst] + _MUCH_BETTER):
                    self._second_languages[script] = second

    def _finish(self, pixels: Pixels, glance: RecognisedLine, lengths: Lengths) -> RecognisedLine:
        scripts = self._scripts_of(glance, lengths)
        recognisers = {script: recogniser for script in scripts if (recogniser := self.recognisers[script])}
        if not recognisers:
            line = self._with_guests(pixels, final_reading(self.models, pixels, glance, self.is_photograph), lengths)
            return replace(line, script=next(iter(scripts), None))
        upright, upside_down = glance.scripts.other_steps
        if upside_down > max(_PROOF, 4 * upright):
            glance = first_reading(self.models, pixels, turned(glance.quad, 2))
        script, first = next(iter(recognisers.items()))
        line = self._readings.get((first, glance.quad.tobytes())) or first.read(pixels, glance.quad)
        if second := self._second_languages.get(script):
            other = second.read(pixels, glance.quad)
            if other.confidence > line.confidence:
                recognisers[script], line = second, other
        if glance.skipped_share > _MUCH_SKIPPED:  # Amid so much that it cannot read, it passes over Latin words too.
            glance = replace(glance_where_unsure(self.models, pixels, line, scripts[0]), scripts=glance.scripts)
        return read_mixed(recognisers, pixels, glance, line)

    def _with_guests(self, pixels: Pixels, line: RecognisedLine, lengths: Lengths) -> RecognisedLine:
        if lengths.likely[LATIN] <= lengths.likely.total() / 2:
            return line
        hinted = [script for script, length in lengths.likely.items() if length > _HINT]
        for script in dict.fromkeys([*hinted, *(language.script for language in self.expected)]):
            may_help = script in SCRIPTS and script != VIETNAMESE and has_an_unsure_word(line)
            recogniser = self.recognisers.get(script) or self.likeliest_for(script) if may_help else None
            if recogniser and (mended := with_guest_words(line, recogniser.read(pixels, line.quad), script)):
                line, self._guests[script] = mended, recogniser
        return line

    def _scripts_of(self, glance: RecognisedLine, lengths: Lengths) -> list[str]:
        """Lists a line's scripts, the longest first. Less is needed for one that much of the page is in."""
        scripts = [
            script
            for script, length in lengths.likely.most_common()
            if script in self.recognisers
            and (lengths.sure[script] >= 2 or (script in self.main_scripts and length >= 1))
        ]
        return scripts or [script for script in self.main_scripts[:1] if may_be_misread(glance, script)]


def _look_clean(lines: dict[RecognisedLine, Lengths]) -> bool:
    """Goes by a page's longest lines, once they are read. On worn print, skimming saves no time and adds errors."""
    clean = [line for line in lines if line.is_skimmed and line.confidence > _CLEAN_LINE]
    return len(lines) < _TRIAL_LINES or 2 * len(clean) > len(lines)


def _leading_script(lines: dict[RecognisedLine, Lengths]) -> str | None:
    """Names the script that these lines are mostly in, if the bundled model lacks it."""
    totals = sum((lengths.likely for lengths in lines.values()), Counter[str]())
    for script, length in totals.most_common(1):
        is_proven = all(lengths.sure[script] >= _PROOF for lengths in lines.values())
        if script in SCRIPTS and is_proven and length > _LEADING_SHARE * totals.total():
            return script
    return None
