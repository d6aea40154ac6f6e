"""Reads the lines of one page, each with the recogniser of its script."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from ocrmill.ocr.image import Pixels, Points, elongation, turned
from ocrmill.ocr.languages import SCRIPTS, Language, Recognisers, script_of
from ocrmill.ocr.recognise.catalogue import recognisers_for
from ocrmill.ocr.recognise.line import RecognisedLine, Recogniser
from ocrmill.ocr.recognise.line_scripts import Lengths, confidence_in, may_be_misread, script_lengths
from ocrmill.ocr.recognise.mixed_lines import SHORT_WORD, read_mixed, words_of
from ocrmill.ocr.recognise.ppocr.detection import Mapper
from ocrmill.ocr.recognise.ppocr.models import Models
from ocrmill.ocr.recognise.ppocr.recognition import final_reading, first_reading
from ocrmill.ocr.recognise.unsure_parts import glance_where_unsure

# These are in the classifier's steps, of which two are about a letter.
_PROOF = 10  # So many sure steps in one line show that the page has their script.
_HINT = 3  # So many are worth asking the script's recogniser.
_MAIN_SHARE = 0.25
_SURE_WORD, _MIN_LETTERS = 0.85, 3
_TRIAL_LINES = 3
_CLEARLY_BETTER, _HOPELESS = 0.003, 0.02  # These are differences in confidence, summed over the lines.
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
    recognisers: dict[str, Recogniser | None] = field(default_factory=dict)  # This is by the scripts of the page.
    main_scripts: list[str] = field(default_factory=list)
    _readings: dict[tuple[Recogniser, bytes], RecognisedLine] = field(default_factory=dict)

    def read_all(self, pixels: Pixels, quads: list[Points], each: Mapper) -> list[RecognisedLine]:
        order = sorted(range(len(quads)), key=lambda index: -elongation(quads[index]))
        lines: dict[RecognisedLine, Lengths] = {}
        # The longest lines show whether the page is in another script, whose recogniser should then go first.
        for part in (order[:1], order[1:_TRIAL_LINES], order[_TRIAL_LINES:]):
            glances = each(partial(self._glance, self._lead(pixels, lines, each), pixels), [quads[i] for i in part])
            lines |= {line: script_lengths(line) for line in glances}
        self._learn_scripts(pixels, lines, each)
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
            for script, used in self.recognisers.items()
        }

    def _lead(self, pixels: Pixels, lines: dict[RecognisedLine, Lengths], each: Mapper) -> _Lead | None:
        if not (script := _leading_script(lines)):
            return None
        if len(lines) == _TRIAL_LINES:
            self.recognisers[script] = self._best_for(script, pixels, list(lines), each)
        recogniser = self.recognisers.get(script) or self.likeliest_for(script)
        return _Lead(script, recogniser) if recogniser else None

    def _glance(self, lead: _Lead | None, pixels: Pixels, quad: Points) -> RecognisedLine:
        if not lead or elongation(quad) < _LONG_LINE:
            return first_reading(self.models, pixels, quad)
        return glance_where_unsure(self.models, pixels, self._kept_reading(lead.recogniser, pixels, quad), lead.script)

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
            if is_expected or lines[surest[0]].sure[script] >= _PROOF or self._confirm(script, pixels, hints):
                self.recognisers[script] = self._best_for(script, pixels, hints or surest, each)
        self.main_scripts = [script for script in self.recognisers if totals[script] > _MAIN_SHARE * totals.total()]

    def _confirm(self, script: str, pixels: Pixels, hints: list[RecognisedLine]) -> bool:
        """Tells whether the script's recogniser is sure of a word in it."""
        recogniser = self.likeliest_for(script) if hints else None
        return recogniser is not None and any(
            len(word.text) >= _MIN_LETTERS and script_of(word.text) == script and math.prod(word.scores) > _SURE_WORD
            for hint in hints
            for word in words_of(recogniser.read(pixels, hint.quad), SHORT_WORD)
        )

    def _best_for(self, script: str, pixels: Pixels, lines: list[RecognisedLine], each: Mapper) -> Recogniser | None:
        """Has each language of the script try a few lines. The page's own is the surest."""
        candidates = recognisers_for(script, self.models.folder, self.expected)
        scores = dict.fromkeys(candidates, 0.0)
        for line in lines:
            if len(scores) < 2:
                break
            for one, reading in zip(
                scores, each(partial(self._kept_reading, pixels=pixels, quad=line.quad), list(scores)), strict=True
            ):
                scores[one] += confidence_in(script, reading, line)
            scores = {one: score for one, score in scores.items() if score > max(scores.values()) - _HOPELESS}
        return next((one for one in scores if scores[one] >= max(scores.values()) - _CLEARLY_BETTER), None)

    def _finish(self, pixels: Pixels, glance: RecognisedLine, lengths: Lengths) -> RecognisedLine:
        scripts = self._scripts_of(glance, lengths)
        recognisers = {script: recogniser for script in scripts if (recogniser := self.recognisers[script])}
        if not recognisers:
            return replace(final_reading(self.models, pixels, glance), script=next(iter(scripts), None))
        upright, upside_down = glance.scripts.other_steps
        if upside_down > max(_PROOF, 4 * upright):
            glance = first_reading(self.models, pixels, turned(glance.quad, 2))
        first = next(iter(recognisers.values()))
        line = self._readings.get((first, glance.quad.tobytes())) or first.read(pixels, glance.quad)
        if glance.skipped_share > _MUCH_SKIPPED:  # Amid so much that it cannot read, it passes over Latin words too.
            glance = replace(glance_where_unsure(self.models, pixels, line, scripts[0]), scripts=glance.scripts)
        return read_mixed(recognisers, pixels, glance, line)

    def _scripts_of(self, glance: RecognisedLine, lengths: Lengths) -> list[str]:
        """Lists a line's scripts, the longest first. Less is needed for one that much of the page is in."""
        scripts = [
            script
            for script, length in lengths.likely.most_common()
            if script in self.recognisers
            and (lengths.sure[script] >= 2 or (script in self.main_scripts and length > 1))
        ]
        return scripts or [script for script in self.main_scripts[:1] if may_be_misread(glance, script)]


def _leading_script(lines: dict[RecognisedLine, Lengths]) -> str | None:
    """Names the script that these lines are mostly in, if the bundled model lacks it."""
    totals = sum((lengths.likely for lengths in lines.values()), Counter[str]())
    for script, length in totals.most_common(1):
        is_proven = all(lengths.sure[script] >= _PROOF for lengths in lines.values())
        if script in SCRIPTS and is_proven and length > _LEADING_SHARE * totals.total():
            return script
    return None
