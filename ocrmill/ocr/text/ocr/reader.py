"""Reads the lines of one page, each with the recogniser of its script."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ocrmill.ocr import trace
from ocrmill.ocr.analyse.page import Analysis
from ocrmill.ocr.languages import LATIN, LOOK_ALIKES, SCRIPTS, Language, Recognisers, script_of
from ocrmill.ocr.networks.catalogue import latin_models, recognisers_for
from ocrmill.ocr.networks.line import Crop, RecognisedLine, Recogniser
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.networks.tesseract.installed import language_of, recogniser_name
from ocrmill.ocr.networks.tesseract.recognition import TesseractRecogniser
from ocrmill.ocr.networks.threads import parallel_map
from ocrmill.ocr.text.ocr.calibration import calibrate_scores
from ocrmill.ocr.text.ocr.foreign_words import is_clearly_in, suspected_words, with_doubts, with_foreign_words
from ocrmill.ocr.text.ocr.line_scripts import Lengths, may_be_misread, script_lengths
from ocrmill.ocr.text.ocr.mixed_lines import SHORT_WORD, Piece, read_mixed, words_of
from ocrmill.ocr.text.ocr.named_languages import with_named_languages
from ocrmill.ocr.text.ocr.passes import first_pass, second_pass
from ocrmill.ocr.text.ocr.selection import in_a_second_language, select_recogniser
from ocrmill.ocr.text.ocr.unsure_parts import read_unsure_parts
from ocrmill.timing.stages import stage

# These are in the classifier's steps, of which two are about a letter.
_PROOF = 10  # So many sure steps in one line show that the page has their script.
_HINT = 3  # So many are worth asking the script's recogniser.
_SHORT_PROOF, _MOST = 5, 0.6  # So many show it too, if they are most of a line that the bundled model cannot read.
_MAIN_SHARE = 0.25
_SURE_WORD, _SURE_LATIN, _MIN_LETTERS = 0.85, 0.7, 3
_TRIAL_LINES = 3

Lines = dict[RecognisedLine, Lengths]


@dataclass
class LineReader:
    """Learns a page's scripts from all its lines, for a short line alone may pass for several."""

    models: Models
    expected: tuple[Language, ...] = ()
    recognisers: dict[str, Recogniser | None] = field(default_factory=dict)  # This is by the scripts of the page.
    _main_scripts: list[str] = field(default_factory=list)
    _of_foreign_words: dict[str, Recogniser] = field(default_factory=dict)
    _is_photograph: bool = False

    @stage("recognise")
    def read_page(self, analysis: Analysis) -> list[RecognisedLine]:
        trace.use_frame(analysis.frame)
        self._is_photograph = analysis.frame.warp is not None
        lines = self._first_pass([Crop(analysis.pixels, quad) for quad in analysis.lines])
        self._learn_scripts(lines)
        return self._finish(lines)

    def read(self, crops: Sequence[Crop]) -> list[RecognisedLine]:
        """Reads more lines of the page, in the scripts that it is known to have."""
        return self._finish(self._first_pass(crops))

    def likeliest_for(self, script: str | None) -> Recogniser | None:
        """Gives the script's first recogniser, for a few words that are not worth comparing recognisers on."""
        return next(iter(self._candidates(script)), None) if script else None

    def installed(self) -> Recognisers:
        """Names the recognisers for each script of the page, with the one that read it first."""
        latin = list(map(recogniser_name, latin_models(self.expected)))
        return ({LATIN: latin} if latin else {}) | {
            script: [used.name, *(one.name for one in recognisers_for(script, self.models.folder) if one != used)]
            if used
            else []
            for script, used in (dict(sorted(self._of_foreign_words.items())) | self.recognisers).items()
        }

    def _candidates(self, script: str) -> list[Recogniser]:
        return recognisers_for(script, self.models.folder, self.expected)

    def _first_pass(self, crops: Sequence[Crop]) -> Lines:
        return {line: script_lengths(line) for line in first_pass(self.models, crops)}

    def _learn_scripts(self, lines: Lines) -> None:
        totals = sum((lengths.likely for lengths in lines.values()), Counter[str]())
        for script in (script for script, _ in totals.most_common() if script in SCRIPTS):
            surest = sorted(lines, key=lambda line: -lines[line].sure[script])[:_TRIAL_LINES]
            hints = {line: lines[line] for line in surest if lines[line].sure[script] >= _HINT}
            is_expected = totals[script] >= _HINT and any(language.script == script for language in self.expected)
            if is_expected or lines[surest[0]].sure[script] >= _PROOF or (hints and self._confirms(script, hints)):
                self.recognisers[script] = select_recogniser(self._candidates(script), script, list(hints) or surest)
        self._main_scripts = [script for script in self.recognisers if totals[script] > _MAIN_SHARE * totals.total()]

    def _confirms(self, script: str, hints: Lines) -> bool:
        """Tells whether only the script's recogniser is sure of some word. With none, a short line may show it."""
        if not (recogniser := self.likeliest_for(script)):
            return any(
                lengths.sure[script] >= max(_SHORT_PROOF, _MOST * lengths.likely.total())
                and hint.confidence < _SURE_WORD
                for hint, lengths in hints.items()
            )
        return any(
            not _is_read_in_latin(word, hint)
            for hint, line in zip(hints, recogniser.read([hint.crop for hint in hints]), strict=True)
            for word in words_of(line, SHORT_WORD)
            if len(word.text) >= _MIN_LETTERS and script_of(word.text) == script and word.probability > _SURE_WORD
        )

    def _finish(self, lines: Lines) -> list[RecognisedLine]:
        """Gives each recogniser all its lines at once."""
        scripts = {line: self._scripts_of(line, lengths) for line, lengths in lines.items()}
        readers = {line: {s: r for s in scripts[line] if (r := self.recognisers[s])} for line in lines}
        bundled = {line: next(iter(scripts[line]), None) for line in lines if not readers[line]}
        read = dict(zip(bundled, self._read_bundled(bundled), strict=True))
        for script in self.recognisers:
            if own := [line for line in lines if next(iter(readers[line]), None) == script]:
                read |= zip(own, self._read_script(script, own, [readers[line] for line in own]), strict=True)
        return [calibrate_scores(read[line]) for line in lines]

    def _read_bundled(self, lacking: dict[RecognisedLine, str | None]) -> list[RecognisedLine]:
        """Finishes the lines that stay with the bundled model. Each comes with any script in it that nothing reads."""
        lines = zip(second_pass(self.models, list(lacking), self._is_photograph), lacking.values(), strict=True)
        mended = [self._with_foreign_words(replace(line, script=script)) for line, script in lines]
        return with_named_languages(list(map(TesseractRecogniser, latin_models(self.expected))), mended)

    def _read_script(
        self, script: str, lines: list[RecognisedLine], readers: list[dict[str, Recogniser]]
    ) -> list[RecognisedLine]:
        """Reads the lines whose longest script this is. `readers` has the recognisers of each one's scripts."""
        lines = [first_pass(self.models, [line.crop.turned(2)])[0] if _is_upside_down(line) else line for line in lines]
        readings = readers[0][script].read([line.crop for line in lines])
        if script in self._main_scripts:
            better = in_a_second_language(self._candidates(script), readers[0][script], script, lines, readings)
            for index, (recogniser, reading) in better.items():
                readers[index][script], readings[index] = recogniser, reading

        def mend(index: int) -> RecognisedLine:
            bundled = read_unsure_parts(self.models, lines[index], readings[index], script)
            return read_mixed(readers[index], bundled, readings[index])

        return parallel_map(mend, range(len(lines)))

    def _with_foreign_words(self, line: RecognisedLine) -> RecognisedLine:
        """Reads the lone words in other scripts, and doubts those that stay unread."""
        named, used = [language.script for language in self.expected], []
        suspects = suspected_words(line, named)
        trials = [(script, recogniser) for script in suspects for recogniser in self._for_lone_words(script)]
        for script, recogniser in trials:
            if script in suspects:
                (reading,) = recogniser.read([line.crop])
                mended = with_foreign_words(suspects[script], reading, script, language_of(recogniser.name))
                if mended is not line:
                    line, self._of_foreign_words[script] = mended, recogniser
                    used.append(recogniser.name)
                    suspects = suspected_words(line, named, used)
        for script, words in suspects.items():
            if not (line.script or self.likeliest_for(script)) and any(is_clearly_in(script, word) for word in words):
                line, self.recognisers[script] = replace(line, script=script), None
        return with_doubts(line, suspects) if suspects else line

    def _for_lone_words(self, script: str) -> list[Recogniser]:
        """Gives the script's likeliest recogniser, and then the page's. A trial on lone words says little."""
        both = self.likeliest_for(script), self.recognisers.get(script)
        return list(dict.fromkeys(filter(None, both[::-1] if script in self._main_scripts else both)))

    def _scripts_of(self, line: RecognisedLine, lengths: Lengths) -> list[str]:
        """Lists a line's scripts, the longest first. Less is needed for one that much of the page is in."""
        scripts = [
            script
            for script, _ in lengths.likely.most_common()
            if script in self.recognisers and (lengths.sure[script] >= 2 or script in self._main_scripts)
        ]
        if lengths.likely[LATIN] > lengths.likely.total() / 2:  # Those would spell its Latin words in their letters.
            scripts = [s for s in scripts if s in self._main_scripts or not (s in LOOK_ALIKES and self.recognisers[s])]
        return scripts or [script for script in self._main_scripts[:1] if may_be_misread(line, script)]


def _is_read_in_latin(word: Piece, bundled: RecognisedLine) -> bool:
    """Tells whether the bundled model has a sound word in the place of another recogniser's.

    Tesseract is as sure of Cyrillic letters for THE. A word that only passes for Latin lacks letters, has odd ones, or
    mixes its cases: MocKBa.
    """
    under = [own for own in words_of(bundled) if own.lies_under(word) or word.lies_under(own)]
    text = "".join(own.text for own in under)
    is_sound = all(
        own.probability > _SURE_LATIN and (own.text.isupper() or own.text.islower() or own.text.istitle())
        for own in under
    )
    return is_sound and len(text) >= len(word.text) and "".join(filter(str.isalpha, text)).isascii()


def _is_upside_down(line: RecognisedLine) -> bool:
    upright, upside_down = line.scripts.other_steps
    return upside_down > max(_PROOF, 4 * upright)
